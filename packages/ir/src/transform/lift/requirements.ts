import type { Diagnostic } from "../../core/diagnostic.ts";
import {
  keyOf,
  mod,
  negate,
  product,
  subtract,
  termsOf,
  variable,
  variablesOf,
} from "../../dims/arithmetic.ts";
import { evaluate, holds } from "../../dims/evaluate.ts";
import { lowerBound } from "../../dims/ranges.ts";
import type { Requirement } from "../sized/form.ts";
import { atLeast, type Coverage } from "./coverage.ts";
import { MORE_EXPORTS } from "./report.ts";
import type { Need, Solver, Strided } from "./slots.ts";

// What the lifted module asks of its sizes.

/** How many sizes a note names. */
const EXAMPLES = 3;

/** The dimension and its least or greatest size, for a need that is linear in one dimension. */
function boundOf({ left, relation, right }: Requirement): [string, end: 0 | 1, number] | undefined {
  const difference = subtract(left, right);
  const [name, ...others] = variablesOf(difference);
  const terms = termsOf(difference).filter(({ factors }) => factors.length > 0);
  if (relation !== ">=" || others.length > 0 || terms.length !== 1) return undefined;
  const [{ key, coefficient }] = terms;
  if (key !== name) return undefined;
  const size = -(evaluate(difference, { [name]: 0 }) ?? 0) / coefficient;
  return coefficient > 0 ? [name, 0, Math.ceil(size)] : [name, 1, Math.floor(size)];
}

/** An exporter rounds the bounds and padding of a strided op, in a way that only an export shows. */
function testedRemainders({ op, extent, stride, isPadded }: Strided): Need[] {
  const rests = [...new Set(extent.values.map((size) => size % stride))];
  if (typeof extent.formula === "number" || rests.length === stride) return [];
  if (rests.length > 1 && !isPadded) return [];
  const rest = mod(extent.formula, stride);
  const left = rests.length > 1 ? product(rests.map((each) => subtract(rest, each))) : rest;
  return [{ left, relation: "==", right: rests.length > 1 ? 0 : rests[0], op, isDoubt: true }];
}

function doubtNote({ op }: Need, doubts: readonly Need[], coverage: Coverage): Diagnostic[] {
  const own = doubts.filter((need) => need.op === op);
  const least = Math.min(...coverage.names.flatMap((name) => coverage.sizesOf(name)));
  const refused = coverage.probes
    .filter((sizes) => Object.values(sizes).every((size) => size >= least))
    .filter((sizes) => own.some((need) => !holds(need, sizes)))
    .sort((a, b) => Math.max(...Object.values(a)) - Math.max(...Object.values(b)))
    .slice(0, EXAMPLES)
    .map((sizes) =>
      Object.entries(sizes)
        .map(([name, size]) => `${name} = ${size}`)
        .join(" and "),
    );
  const message = `The exports do not show what this is at every size, so the result refuses some, such as ${refused.join(", ")}. ${MORE_EXPORTS}, one of those, to settle it.`;
  return refused.length > 0
    ? [{ code: "lift-remainder", severity: "warning", message, span: op?.span }]
    : [];
}

export function requirementsOf(
  solver: Solver,
  coverage: Coverage,
): { requirements: Requirement[]; notes: Diagnostic[] } {
  const { samples, names, extrapolate } = coverage;
  const needs: Need[] = [...coverage.requirements, ...solver.needs];
  if (samples.length > 1) needs.push(...solver.strided.flatMap(testedRemainders));
  for (const { solution, place, values } of solver.slots) {
    const formula = solution?.formula ?? 0;
    if (typeof formula === "number" || place.kind !== "extent") continue;
    needs.push(atLeast(formula, 0));
    // A flattened axis can outgrow every export while each dimension stays within them.
    if (!extrapolate && variablesOf(formula).size > 1)
      needs.push(atLeast(formula, Math.min(...values)), atLeast(Math.max(...values), formula));
  }
  const ranges = new Map(names.map((name): [string, [number, number]] => [name, [1, Infinity]]));
  const others = new Map<string, Need>();
  for (const need of needs) {
    const difference = subtract(need.left, need.right);
    const key = need.relation + keyOf(difference);
    const isKnown =
      others.has(key) ||
      (need.relation !== ">=" && others.has(need.relation + keyOf(negate(difference))));
    if (isKnown || !samples.every((sizes) => holds(need, sizes))) continue;
    const [name = "", end = 0, size = 0] = boundOf(need) ?? [];
    const range = ranges.get(name);
    if (range) range[end] = (end === 0 ? Math.max : Math.min)(range[end], size);
    else others.set(key, need);
  }
  const isImplied = ({ left, relation, right }: Requirement) =>
    relation === ">=" &&
    lowerBound(subtract(left, right), (name) => ranges.get(name) ?? [1, Infinity]) >= 0;
  const bounds = [...ranges].flatMap(([name, [least, greatest]]) => [
    atLeast(variable(name), least),
    ...(greatest < Infinity ? [atLeast(greatest, variable(name))] : []),
  ]);
  const rest = [...others.values()].filter((need) => !isImplied(need));
  const doubts = rest.filter(({ isDoubt }) => isDoubt);
  const firsts = doubts.filter(({ op }, i) => doubts.findIndex((other) => other.op === op) === i);
  return {
    requirements: [...bounds, ...rest],
    notes: firsts.flatMap((need) => doubtNote(need, doubts, coverage)),
  };
}
