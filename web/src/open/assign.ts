// Gives loaded arrays to the open model. Arrays that do not fit change nothing.
import type { Port, Sizes } from "@refinery/ir";
import {
  amend,
  fitRank,
  formatSizes,
  type Given,
  listed,
  matchInputs,
  withTypedScalars,
} from "@refinery/runner";
import { resultCalled, seriesOf } from "@refinery/runner/fit";
import { InputError, quoted, type Tensor, transpose } from "@refinery/tensor";
import { type InputChoice, labelOf, own } from "../store/document.ts";
import type { Session } from "../worker/session.ts";

export interface Assignment {
  readonly inputs: Readonly<Record<string, InputChoice>>;
  /** The defaults that no longer stand, now that there is real data. */
  readonly dropped: readonly string[];
  readonly sizes: Sizes;
}

/** A way on that the user may choose. */
interface Offer {
  readonly label: string;
  readonly assignment: Assignment;
}

export type Outcome =
  | { readonly assignment: Assignment; readonly notes: readonly string[] }
  | { readonly refusal: string; readonly offers: readonly Offer[]; readonly isQuestion?: true };

const MAX_OFFERS = 8;

/** The value, or the `InputError` that stands in its way. */
function tried<Value>(make: () => Value): Value | InputError {
  try {
    return make();
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
}

function only(ports: readonly Port[], argument: string, tensor: Tensor): Given {
  return ports.map(({ name, shape }) =>
    name === argument ? fitRank(tensor, shape.length) : undefined,
  );
}

function match({ analysis }: Session, arrays: ReadonlyMap<string, Tensor>, argument?: string) {
  if (argument === undefined) return matchInputs(analysis, arrays);
  const tensor = arrays.size === 1 ? [...arrays.values()][0] : arrays.get(argument);
  const others = analysis.arguments.flatMap(({ name }, i) => (name === argument ? [] : [i]));
  if (tensor) {
    // A table may have a column for this argument, and be all for it otherwise.
    const column = tried(() => matchInputs(analysis, [[argument, tensor]], others));
    const { inputs = [], notes = [] } = column instanceof InputError ? {} : column;
    const its = inputs.find((_, i) => !others.includes(i));
    const warnings = notes.filter(({ severity }) => severity === "warning");
    return { inputs: only(analysis.arguments, argument, its ?? tensor), notes: warnings };
  }
  const keys = [...arrays.keys()].slice(0, 8).map(quoted).join(", ");
  throw new InputError(
    `The file holds ${keys}, and none is called ${argument}. Drop it on the page to match them all.`,
  );
}

/** The assignment, and why the data that stays would no longer fit, if it would not. */
function weigh(session: Session, arrays: Given, label: string) {
  const { job, sizes: present } = session;
  const { sizes, inputs } = amend(session.with({ sizes: {} }), { arrays, label });
  const added = Object.entries(inputs).filter(([name, choice]) => choice !== own(job.inputs, name));
  const names = added.map(([name]) => name);
  const misfits = new Set(session.inputs.misfits);
  const after = session.with({ sizes: { ...job.sizes, ...sizes }, inputs }).inputs;
  const fault = after
    .problems()
    .find((each) => each.code === "input" && names.includes(each.argument));
  if (fault) throw new InputError(fault.message);
  const assignment: Assignment = {
    inputs: withTypedScalars(session, Object.fromEntries(added), job.inputs),
    dropped: Object.keys(job.inputs).filter((name) => !Object.hasOwn(inputs, name)),
    sizes,
  };
  const spoilt = after.misfits.filter((name) => !misfits.has(name));
  if (spoilt.length === 0) return { assignment };
  const moved = Object.keys(sizes).filter((name) => sizes[name] !== present[name]);
  const at = (all: Sizes) =>
    formatSizes(Object.fromEntries(moved.map((name) => [name, all[name]])));
  const clash = `Its ${listed(names)} would need ${at(sizes)}, but the data in ${listed(spoilt)} has ${at(present)}. To change the size, load them together.`;
  return { assignment, clash };
}

function fits(session: Session, arrays: Given, label: string): Assignment[] {
  const outcome = tried(() => weigh(session, arrays, label));
  return outcome instanceof InputError || outcome.clash ? [] : [outcome.assignment];
}

const reversed = (tensor: Tensor) =>
  transpose(tensor, tensor.shape.map((_, axis) => axis).reverse());

/** What reversing the axes of one array, or of all, would give. */
function transposed(session: Session, given: Given, label: string): Offer[] {
  const matrices = given.flatMap((tensor, i) => (tensor && tensor.shape.length > 1 ? [i] : []));
  for (const set of [...matrices.slice(0, 32).map((i) => [i]), matrices]) {
    const arrays = given.map((tensor, i) =>
      tensor && set.includes(i) ? reversed(tensor) : tensor,
    );
    const [assignment] = fits(session, arrays, label);
    if (assignment) return [{ label: "Transpose and load", assignment }];
  }
  return [];
}

/** The arguments that could take an array which names none of them. */
function takers(session: Session, tensor: Tensor, label: string): Offer[] {
  const ports = session.analysis.arguments;
  const offers: Offer[] = [];
  for (const { name } of ports.slice(0, 8 * MAX_OFFERS)) {
    const given = tried(() => only(ports, name, tensor));
    const [assignment] = given instanceof InputError ? [] : fits(session, given, label);
    if (assignment) offers.push({ label: `Use it for ${name}`, assignment });
    if (offers.length === MAX_OFFERS) break;
  }
  return offers;
}

/** What to do with a column that is named after a result, and so is likely its measurements. */
function fitAdvice({ analysis }: Session, arrays: ReadonlyMap<string, Tensor>): string {
  const result = resultCalled(
    analysis,
    seriesOf(arrays, 1).map(({ name }) => name),
  );
  return result
    ? ` To fit the model to its ${labelOf(result.name)}, load the table in the Fit tab.`
    : "";
}

export function assign(
  session: Session,
  arrays: ReadonlyMap<string, Tensor>,
  label: string,
  argument?: string,
): Outcome {
  const refuse = (why: string, offers: readonly Offer[]) => {
    return { refusal: `${label}: not loaded. ${why}`, offers };
  };
  const matched = tried(() => match(session, arrays, argument));
  if (matched instanceof InputError) {
    const isLone = arrays.size === 1 && argument === undefined;
    const offers = isLone ? takers(session, [...arrays.values()][0], label) : [];
    if (offers.length === 0) return refuse(matched.message, []);
    return { refusal: `${label}: which input is it for?`, offers, isQuestion: true };
  }
  const outcome = tried(() => weigh(session, matched.inputs, label));
  if (outcome instanceof InputError) {
    return refuse(outcome.message, transposed(session, matched.inputs, label));
  }
  const { assignment, clash } = outcome;
  const notes = matched.notes.map(({ code, message }) =>
    code === "unused-input" ? message + fitAdvice(session, arrays) : message,
  );
  if (!clash) return { assignment, notes };
  const anyway = { label: "Load it anyway", assignment };
  return refuse(clash, [...transposed(session, matched.inputs, label), anyway]);
}
