import { type Diagnostic, DiagnosticError, error, type Model, type Sizes } from "@refinery/ir";
import { amend, listed, matchInputs, type Plan, portIndex, resumed } from "@refinery/runner";
import { InputError, parseTensor, type Tensor, transpose } from "@refinery/tensor";
import { type Opened, readArrayFiles } from "./open.ts";
import type { InputOptions } from "./options.ts";
import { report } from "./report.ts";

/** Flags, or a call of the library, with everything by name. */
export interface Request {
  readonly sizes?: Sizes | undefined;
  readonly arrays?: readonly (readonly [string, Tensor])[] | undefined;
  readonly values?: Readonly<Record<string, string>> | undefined;
  readonly formulas?: Readonly<Record<string, string>> | undefined;
  readonly transpose?: readonly string[] | undefined;
  readonly seed?: number | undefined;
}

/** The document's inputs, then those that came beside the model, then the arrays, then the values. */
export function requested(
  { model, plan }: { readonly model: Model; readonly plan: Plan },
  request: Request,
): { plan: Plan; notes: Diagnostic[] } {
  const { analysis } = plan;
  const ports = analysis.arguments;
  const [values, formulas] = [0, 1].map(() => ports.map((): string | undefined => undefined));
  const isTyped = (at: number) => (values[at] ?? formulas[at]) !== undefined;
  for (const [texts, given] of [
    [values, request.values],
    [formulas, request.formulas],
  ] as const)
    for (const [name, text] of Object.entries(given ?? {})) {
      const at = portIndex(ports, name, "argument");
      if (isTyped(at)) throw new InputError(`${ports[at].name} is given twice.`);
      texts[at] = text;
    }
  const places = (given: readonly unknown[]) =>
    ports.flatMap((_, i) => (isTyped(i) || given[i] ? [i] : []));
  const { inputs: arrays, notes } = matchInputs(analysis, request.arrays ?? [], places([]));
  if (places(arrays).length < ports.length) {
    const beside = matchInputs(analysis, model.arrays, places(arrays));
    beside.inputs.forEach((tensor, i) => (arrays[i] ??= tensor));
    notes.push(...beside.notes);
  }
  for (const name of request.transpose ?? []) {
    const at = portIndex(ports, name, "argument");
    const tensor = values[at] === undefined ? arrays[at] : parseTensor(values[at]);
    if (!tensor) throw new InputError(`--transpose ${name}: no array was given for it.`);
    arrays[at] = transpose(tensor, tensor.shape.map((_, axis) => axis).reverse());
    values[at] = undefined;
  }
  const { sizes, seed } = request;
  return { plan: plan.with(amend(plan, { sizes, arrays, values, formulas, seed })), notes };
}

/** The plan with what the flags say. */
export async function settle(opened: Opened, options: InputOptions): Promise<Plan> {
  const { dim: sizes, set: values, formula: formulas, transpose, seed } = options;
  const arrays = await readArrayFiles(options.inputs ?? [], { byColumn: true });
  const { plan, notes } = requested(opened, { sizes, arrays, values, formulas, transpose, seed });
  report(opened.model, notes);
  return plan;
}

/** A bundle that was saved during play runs the step that was on screen, as the page does. */
export function atSharedStep({ document }: Opened, plan: Plan): ReturnType<typeof requested> {
  if (!document?.played) return { plan, notes: [] };
  const later = resumed(plan, document);
  const { generated } = plan.inputs;
  const start = generated.length > 0 ? `, which began from generated ${listed(generated)}` : "";
  const outcome = later
    ? `This runs that step${start}.`
    : "Its state does not fit this run, which is step 1.";
  const message = `The bundle was saved at step ${document.played.step} of play mode. ${outcome}`;
  return { plan: later ?? plan, notes: [{ code: "played", severity: "note", message }] };
}

/** For a command that writes a module at one size, where a default would pass unseen. */
export function withEverySize(plan: Plan, way = "Use --dim, or --inputs with the arrays."): Plan {
  const { sizes, knownSizes } = plan;
  const unset = Object.keys(sizes).filter((name) => !Object.hasOwn(knownSizes, name));
  if (unset.length === 0) return plan;
  const message = `No size is given for ${unset.join(", ")}. ${way}`;
  const fix = { label: "Set the sizes", dimensions: sizes };
  throw new DiagnosticError([{ ...error("missing-size", message), fix }]);
}
