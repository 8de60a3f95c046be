import { compareRun, expectedResults, withTypedScalars } from "@refinery/runner";
import type { Tensor, Tolerance } from "@refinery/tensor";
import type { Document } from "@refinery/workspace";
import { documentOf, saveBundle, withRun } from "../bundles.ts";
import { labelsOf, type NewLabels } from "../labels.ts";
import { complete, engineFor, requestOf } from "../library/run.ts";
import type { RunOptions } from "../library/types.ts";
import type { Opened } from "../open.ts";
import { requested } from "../settle.ts";

type Inputs = NonNullable<RunOptions["inputs"]>;

export interface Exporting extends NewLabels, Partial<Tolerance> {
  readonly path: string;
  readonly about: Partial<Pick<Document, "title" | "authors" | "license" | "citation" | "notes">>;
  /** The author's own results. The bundle stores the last. */
  readonly checks: readonly { readonly inputs: Inputs; readonly expected: readonly Tensor[] }[];
  /** What the bundle opens on. */
  readonly inputs: Inputs;
  readonly formulas?: Readonly<Record<string, string>>;
}

/** Writes a bundle if the model passes every check. Otherwise it says which failed, and how. */
export async function exportBundle(
  opened: Opened,
  request: Exporting,
): Promise<{ failed: number; faults: string[] } | null> {
  const { analysis } = opened;
  const planOn = (inputs: Inputs) => complete(requested(opened, requestOf({ inputs }))).plan;
  const shown = planOn(request.inputs);
  const { sizes } = shown;
  const { plan: opening } = requested(
    { ...opened, plan: shown },
    { sizes, formulas: request.formulas },
  );
  opening.admit();
  const base = documentOf(opened, opening);
  const document: Document = {
    ...base,
    ...request.about,
    inputs: withTypedScalars(opening, base.inputs),
    labels: labelsOf(analysis, base.labels, request),
  };

  const engine = await engineFor({});
  let reference;
  for (const [index, check] of request.checks.entries()) {
    const plan = planOn(check.inputs);
    const arrays = check.expected.map((tensor, i) => [`result${i}`, tensor] as const);
    const expected = expectedResults(analysis, arrays, request);
    const run = await plan.run(engine);
    const verdicts = await compareRun(plan, engine, run, expected);
    const faults = verdicts.flatMap(({ name, message }) => (message ? `${name}: ${message}` : []));
    if (faults.length > 0) return { failed: index, faults };
    ({ reference } = withRun(document, plan, { run, expected }, request));
  }
  await saveBundle(request.path, { ...document, reference });
  return null;
}
