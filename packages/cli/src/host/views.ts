import { readFile } from "node:fs/promises";
import { choiceOf, withTypedScalars } from "@refinery/runner";
import { fromStorage, type Tensor } from "@refinery/tensor";
import {
  type Document,
  offlinePage,
  readBundle,
  withoutUnusedConstants,
  writeBundle,
} from "@refinery/workspace";
import { documentOf } from "../bundles.ts";
import { contentsOf, modelOf, rethrow } from "../library/models.ts";
import { requestOf } from "../library/run.ts";
import type { RunOptions } from "../library/types.ts";
import { bundledModel, type Opened } from "../open.ts";
import { requested } from "../settle.ts";

// What a notebook's view needs. Python keeps the bundle, so that a view outlasts this process.

export const bytesOf = (bytes: Uint8Array): Tensor => fromStorage("ui8", [bytes.length], bytes);

const documentIn = ({ data }: Tensor): Document =>
  readBundle([{ name: "view.refinery", bytes: data as Uint8Array }])!;

/** The model as a bundle, after each step's sizes and inputs in turn, and its scalars' values. */
export function bundled(opened: Opened, steps: readonly RunOptions[]) {
  let { plan, model } = opened;
  for (const step of steps) {
    const next = requested({ model, plan }, requestOf(step)).plan;
    plan = next.with({ inputs: withTypedScalars(next, next.job.inputs, plan.job.inputs) });
    // Those that came beside the model are in the plan by now.
    model = { ...model, arrays: new Map() };
  }
  // Refuses sizes that the model does not allow.
  const { sizes } = plan;
  const values = plan.analysis.arguments.flatMap((port, index) => {
    const choice = choiceOf(plan.job.inputs, port, index);
    const value = choice.kind === "value" && port.shape.length === 0 ? Number(choice.text) : NaN;
    return Number.isFinite(value) && !port.contents ? [[port.name, value]] : [];
  });
  const fixed = plan.with({ sizes: {} }).knownSizes;
  const free = Object.entries(sizes).filter(([name]) => !Object.hasOwn(fixed, name));
  const document = { ...documentOf(opened, plan), showsCode: true };
  // As in the page, any change ends a step of play mode that was shared.
  const played = steps.length > 1 ? undefined : document.played;
  return {
    bundle: bytesOf(writeBundle(withoutUnusedConstants({ ...document, played }))),
    values: Object.fromEntries(values),
    sizes: Object.fromEntries(free),
  };
}

export function amend({ bundle, steps }: { bundle: Tensor; steps: readonly RunOptions[] }) {
  const document = documentIn(bundle);
  const opened = contentsOf(modelOf(bundledModel(document.source.name, document), document));
  try {
    return bundled(opened, steps);
  } catch (fault) {
    return rethrow(fault, opened.model);
  }
}

export async function page({ bundle }: { bundle: Tensor }): Promise<Tensor> {
  const built = (name: string) => readFile(new URL(`../web/${name}`, import.meta.url), "utf8");
  const [script, style] = await Promise.all([built("offline.js"), built("offline.css")]);
  const html = offlinePage(documentIn(bundle), script, style);
  return bytesOf(new Uint8Array(await html.arrayBuffer()));
}
