import { arrayOf } from "@refinery/runner";
import type { Document } from "../store/document.ts";
import { useStore } from "../store/store.ts";
import { analyst, jobOf } from "../worker/client.ts";

/** Writes out the defaults that the page of format version 1 took beside arrays, so that it runs as it did. */
export async function upgraded({ leavesDefaults, ...document }: Document): Promise<Document> {
  if (!leavesDefaults || !Object.values(document.inputs).some(arrayOf)) return document;
  const job = jobOf({ ...useStore.getState(), document });
  const { sizes, inputs } = await analyst.callOn(job, "shapes", "allDefaults");
  return {
    ...document,
    sizes: { ...sizes, ...document.sizes },
    inputs: { ...document.inputs, ...inputs },
  };
}
