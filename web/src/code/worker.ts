import { evaluateAmount, type Op, throwOnErrors, walk } from "@refinery/ir";
import { CONSTANTS_SUFFIX, writePython } from "@refinery/ir/python";
import { Cache } from "@refinery/runner";
import { writeNpz } from "@refinery/tensor";
import { zipSync } from "fflate";
import { costFor } from "../cost/worker.ts";
import { formatBytes, formatCount, plural } from "../ui/format.ts";
import { origin } from "../worker/names.ts";
import type { Session } from "../worker/session.ts";
import { listingOf } from "./view.ts";

export { view } from "./view.ts";

const opsByStart = new Cache<Map<number | undefined, Op>>();
const MOST_ORIGINS = 3;

/** What a line costs at the current sizes, and where its author wrote it. */
export function describe(session: Session, index: number): string {
  const { analysis, sizes } = session;
  const known = opsByStart.get([analysis], () => {
    const all = new Map<number | undefined, Op>();
    for (const { body } of analysis.module.functions)
      walk(body, (op) => all.set(op.span?.start, op));
    return all;
  });
  const ops =
    listingOf(session)
      .lines.at(index)
      ?.spans.flatMap(({ start }) => known.get(start) ?? []) ?? [];
  if (ops.length === 0) return "";
  const costs = ops.flatMap((op) => costFor(analysis)?.ops.get(op) ?? []);
  const [flops, bytes] = (["flops", "bytes"] as const).map((kind) =>
    costs.reduce((sum, cost) => sum + (evaluateAmount(cost[kind], sizes) ?? NaN), 0),
  );
  const origins = [...new Set(ops.flatMap(({ location }) => origin(location) ?? []))];
  return [
    plural(ops.length, "op"),
    flops > 0 && `${formatCount(flops)} FLOPs`,
    bytes > 0 && `${formatBytes(bytes)} read and written`,
    origins.length > 0 && `from ${origins.slice(0, MOST_ORIGINS).join(", ")}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** The source alone, or a zip of it with the file of its large constants. */
export function file({ model, analysis }: Session): { ending: string; content: Blob } {
  throwOnErrors(model.diagnostics);
  const { source, arrays } = writePython(analysis);
  if (arrays.size === 0) return { ending: "py", content: new Blob([source]) };
  const files = {
    "model.py": new TextEncoder().encode(source),
    [`model${CONSTANTS_SUFFIX}`]: writeNpz(arrays),
  };
  return { ending: "py.zip", content: new Blob([zipSync(files, { level: 0 }) as BlobPart]) };
}
