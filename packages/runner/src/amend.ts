import { checkSizes, type Sizes, sizesFromInputs, throwOnErrors } from "@refinery/ir";
import { parseTensor, within } from "@refinery/tensor";
import type { InputChoice } from "@refinery/workspace";
import { arrayOf, choiceHolding, type Choices, isStandIn, own } from "./inputs/choices.ts";
import type { Given } from "./inputs/match.ts";
import type { Job, Plan } from "./plan.ts";

/** What a user brings to a document: flags, a call's arguments or dropped files. */
export interface Amendment {
  readonly sizes?: Sizes | undefined;
  /** By the argument's place, as `matchInputs` gives them. */
  readonly arrays?: Given | undefined;
  /** Likewise, as typed: `0.01` or `[1, 0, 0]`. They go before arrays. */
  readonly values?: readonly (string | undefined)[] | undefined;
  /** Likewise, formulas. They go before values. */
  readonly formulas?: readonly (string | undefined)[] | undefined;
  /** What to call the arrays; their arguments' names by default. */
  readonly label?: string | undefined;
  /** Asks for generated values wherever there are none that fit. */
  readonly seed?: number | undefined;
}

const keeping = (choices: Choices, test: (name: string, choice: InputChoice) => boolean): Choices =>
  Object.fromEntries(Object.entries(choices).filter((entry) => test(...entry)));

/** The job's sizes and inputs after an amendment. Throws if its parts contradict each other. */
export function amend(plan: Plan, amendment: Amendment): Pick<Job, "sizes" | "inputs"> {
  const { analysis, job } = plan;
  const { arrays = [], values = [], formulas = [], label, seed } = amendment;
  const ports = analysis.arguments;
  const added = ports.map(({ name }, i): InputChoice | undefined => {
    const [text, tensor, earlier] = [values[i], arrays[i], own(job.inputs, name)];
    const range = earlier?.kind === "value" ? earlier.range : undefined;
    const formula = formulas[i];
    if (formula !== undefined) return { kind: "formula", formula, seed: (seed ?? 0) + i };
    if (text !== undefined) return { kind: "value", text, ...(range && { range }) };
    return tensor && { kind: "array", name: label ?? name, tensor };
  });
  // A number typed for an array fills it, and says nothing of its size.
  const shaped = added.map((choice, i) =>
    choice?.kind === "value" && ports[i].contents
      ? within(ports[i].name, () => parseTensor(choice.text))
      : arrayOf(choice),
  );
  const { sizes: settled, diagnostics } = sizesFromInputs(analysis, shaped, amendment.sizes);
  throwOnErrors(diagnostics);
  throwOnErrors(checkSizes(analysis, settled));

  // Beside real data, a default is a value that someone forgot.
  const isReal = added.some(arrayOf);
  const entries = ports.flatMap(({ name, contents }, i) =>
    added[i] && !contents ? [[name, added[i]] as const] : [],
  );
  const kept = keeping(job.inputs, (_, c) => !(isStandIn(c) && (isReal || seed !== undefined)));
  const inputs = { ...kept, ...Object.fromEntries(entries) };
  const amended = plan.with({ sizes: { ...job.sizes, ...settled }, inputs });
  if (seed === undefined) return { sizes: amended.job.sizes, inputs };

  const sizes = { ...amended.job.sizes, ...amended.sizes };
  const { misfits } = amended.inputs;
  const fitting = keeping(inputs, (name) => !misfits.includes(name));
  const standIns = amended.with({ sizes, inputs: fitting }).inputs.standIns(seed);
  return { sizes, inputs: { ...fitting, ...standIns } };
}

/** The same values, with each scalar as text, which a page shows with a slider. */
export function withTypedScalars(
  { analysis }: Plan,
  inputs: Choices,
  earlier: Choices = {},
): Choices {
  const typed = analysis.arguments.flatMap((port) => {
    const [choice, before] = [own(inputs, port.name), own(earlier, port.name)];
    if (choice?.kind !== "array" || port.shape.length > 0) return [];
    const held = within(port.name, () => choiceHolding(choice.name, choice.tensor, port));
    const range = before?.kind === "value" && held.kind === "value" && before.range;
    return [[port.name, range ? { ...held, range } : held] as const];
  });
  return { ...inputs, ...Object.fromEntries(typed) };
}

/**
 * The defaults that a run takes, to be stored with a document since they may change. What a run
 * would refuse to make up is not among them.
 */
export function defaultsOf({ inputs, sizes, knownSizes }: Plan): Pick<Job, "sizes" | "inputs"> {
  return inputs.hasData ? { sizes: knownSizes, inputs: {} } : { sizes, inputs: inputs.standIns() };
}
