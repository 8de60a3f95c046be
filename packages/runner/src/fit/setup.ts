import type { Analysis } from "@refinery/ir";
import { InputError } from "@refinery/tensor";
import type { Freedom } from "@refinery/workspace";
import { withTypedScalars } from "../amend.ts";
import { type Choices, own } from "../inputs/choices.ts";
import { nameLookup, portIndex } from "../inputs/names.ts";
import type { Plan } from "../plan.ts";
import type { FitOutcome } from "./fit.ts";

export type Bounds = Readonly<Record<string, readonly [min: number, max: number]>>;

/** `rate`, or `b[2]` for one element, counted row by row. */
function freedomOf({ arguments: ports }: Analysis, key: string): Freedom {
  const [, whole = key, element] =
    (nameLookup(ports)(key) === undefined && /^(.+)\[(\d+)\]$/.exec(key)) || [];
  const { name } = ports[portIndex(ports, whole, "argument")];
  return element === undefined ? { name } : { name, elements: [Number(element)] };
}

/** The freedoms that a user names, each with the bounds given for it or for its whole argument. */
export function freedomsOf(
  analysis: Analysis,
  free: readonly (string | Freedom)[],
  bounds: Bounds = {},
): Freedom[] {
  const freedoms = free.map((key) => (typeof key === "string" ? freedomOf(analysis, key) : key));
  const limits = Object.entries(bounds).map(([key, [min, max]]) => ({
    ...freedomOf(analysis, key),
    key,
    min,
    max,
  }));
  // An element's own bounds go last, and so stand.
  for (const { key, name, elements, min, max } of limits.sort(
    (a, b) => Number(!b.elements) - Number(!a.elements),
  )) {
    const isMeant = (own: Freedom) =>
      own.name === name && (!elements || own.elements?.join() === elements.join());
    if (!freedoms.some(isMeant))
      throw new InputError(
        `${key} has bounds, but is not named among the free inputs. Name it there as it is here.`,
      );
    freedoms.forEach((own, i) => isMeant(own) && (freedoms[i] = { ...own, min, max }));
  }
  return freedoms;
}

/** The choices that put a fit's values in place of its starting ones. */
export function withFitted(plan: Plan, { parameters }: Pick<FitOutcome, "parameters">): Choices {
  const fitted = parameters.map(
    ({ name, value }) => [name, { kind: "array", name: "fitted", tensor: value }] as const,
  );
  const choices = withTypedScalars(plan, Object.fromEntries(fitted), plan.job.inputs);
  return Object.fromEntries(parameters.map(({ name }) => [name, own(choices, name)!]));
}
