import { countedLoop, yielded } from "@refinery/ir";
import { axes, omit, type SizedValue } from "@refinery/ir/sized";
import { DTYPES } from "@refinery/tensor";
import type { Wire } from "../graph.ts";
import { type Held, held, regroup, type Rule, wiresOf } from "../site.ts";

const shapesOf = (values: readonly SizedValue[]) =>
  values.flatMap(({ type }) => axes(DTYPES[type.dtype].lanes).map(() => type.shape));

const loop: Rule<"stablehlo.while"> = (s) => {
  const { g, op, operands, run } = s;
  const [cond, body] = op.regions;
  const counted = countedLoop(op);
  const trips = counted?.counts(s.definitionOf).trips;
  const stacks = counted && trips !== undefined ? [...counted.stacks(s.definitionOf)] : [];
  // What the body passes on unchanged, it reads from outside.
  const carried = axes(operands.length).filter(
    (i) => yielded(body)[i] !== body.arguments[i] && !stacks.some(([at]) => at === i),
  );
  const initial = carried.map((i) => operands[i]);
  const withState = (wires: readonly Wire[]): Held[] => {
    const state = regroup(wires, initial);
    return operands.map((operand, i) => state[carried.indexOf(i)] ?? operand);
  };
  const goesOn = (state: readonly Held[]) => run(cond, state)[0].parts[0];
  const wanted = [
    ...carried.map((i) => yielded(body)[i]),
    ...stacks.map(([, { update }]) => update),
  ];
  if (wanted.length === 0) return operands;
  const made = g.loop(
    trips === undefined ? { goesOn: goesOn(operands) } : { count: g.size(trips) },
    wiresOf(g, initial),
    (now, _, always) => {
      const wires = wiresOf(g, run(body, withState(now), wanted));
      return [trips === undefined ? goesOn(withState(wires)) : always, ...wires];
    },
    shapesOf(wanted),
  );
  const results = withState(made);
  const stacked = regroup(
    made.slice(wiresOf(g, initial).length),
    stacks.map(([i]) => operands[i]),
  );
  stacks.forEach(([i, { axis, isReverse }], k) => {
    const { dims } = operands[i];
    const parts = stacked[k].parts.map((wire) => {
      const rows = g.reshape(
        { wire: g.reverse(wire, isReverse ? [0] : []), dims: [dims[axis], ...dims.with(axis, 1)] },
        [dims[axis], ...omit(dims, [axis])],
      );
      return g.place(rows, [axis, ...omit(axes(dims.length), [axis])], dims.length).wire;
    });
    results[i] = held(parts, dims);
  });
  return results;
};

/** Halves the branches at each If, since readers limit how deep messages nest. */
const branch: Rule<"stablehlo.if" | "stablehlo.case"> = ({
  g,
  op,
  operands: [
    {
      parts: [choice],
    },
  ],
  run,
}) => {
  const { regions, results } = op;
  if (results.length === 0) return [];
  // An index out of range takes the last branch.
  const index =
    op.name === "stablehlo.if"
      ? g.cast(g.not(choice), "i32")
      : g.where(g.lt(choice, 0), regions.length, choice);
  const among = (from: number, to: number): Wire[] => {
    if (to - from === 1) return wiresOf(g, run(regions[from], []));
    const middle = (from + to) >> 1;
    const then_branch = g.subgraph(true, [], () => among(from, middle), shapesOf(results));
    const else_branch = g.subgraph(true, [], () => among(middle, to), shapesOf(results));
    return g.nodes(
      "If",
      [g.lt(index, middle)],
      then_branch.outputs.map(({ dtype }) => dtype),
      { then_branch, else_branch },
    );
  };
  const wires = among(0, regions.length);
  let next = 0;
  return results.map(({ type, dims }) =>
    held(wires.slice(next, (next += DTYPES[type.dtype].lanes)), dims),
  );
};

export const CONTROL = {
  "stablehlo.while": loop,
  "stablehlo.case": branch,
  "stablehlo.if": branch,
};
