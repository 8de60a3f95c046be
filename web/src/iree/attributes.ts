import type { GpuAttributes } from "@refinery/ir/iree";
import { Cache } from "@refinery/runner";
import type { Session } from "../worker/session.ts";

const read = new Cache<Promise<GpuAttributes>>();

/** The `#iree_gpu` attributes in the text. Most modules have none, and never load their reader. */
export function gpuAttributes({ model: { text } }: Session): Promise<GpuAttributes> {
  return read.get([text], async () =>
    text.includes("#iree_gpu")
      ? (await import("./reader.ts")).readGpuAttributes(text)
      : { found: [], diagnostics: [] },
  );
}
