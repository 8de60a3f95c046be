import { isInteger } from "@refinery/tensor";
import { asInts } from "../../core/attributes.ts";
import { yielded } from "../../core/module.ts";
import type { SizedRegion, SizedValue } from "../../core/sized.ts";
import { add, same, subtract } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { applyWithin } from "../../dims/ranges.ts";
import { axes, pick } from "../../ops/definition.ts";
import { attributesOf, literalOf } from "../../ops/registry.ts";
import { type CountedLoop, countedLoop } from "../../queries/counted-loop.ts";
import { binary, compare, convert, numpy, unary } from "../arithmetic.ts";
import { call, type Code, keyword, packed, py } from "../code.ts";
import { authorsName } from "../frames.ts";
import { bare, dimCode, literal, sizeTerm, strong, typed } from "../numbers.ts";
import { select } from "../select.ts";
import { arrayType, type Rules, type Site } from "../site.ts";
import { type ArrayType, OPAQUE, reachable, type Term, type Terms, typeOf } from "../term.ts";
import { arange, reverse, sliceAt, transpose } from "../views.ts";
import { permutationOf } from "./routines.ts";

const INDEX: ArrayType = { dtype: "i64", dims: [] };

const moveAxis = (w: Terms, x: Term, from: number, to: number) =>
  transpose(w, x, axes(x.dims.length).toSpliced(from, 1).toSpliced(to, 0, from));

/** The positions of the values that a loop changes. The others are read from outside it. */
function changing({ op, operands }: Site): number[] {
  const [, body] = op.regions;
  const next = yielded(body);
  const isReset = (i: number) => {
    const [own, { size }] = [body.ops.find(({ results }) => results[0] === next[i]), operands[i]];
    return (
      size !== undefined &&
      own?.name === "refinery.sizes" &&
      same(attributesOf(own, own.name).value[0], size)
    );
  };
  return axes(next.length).filter((i) => next[i] !== body.arguments[i] && !isReset(i));
}

/** `all`, with `terms` at these positions. */
function replaced(
  all: readonly Term[],
  positions: readonly number[],
  terms: readonly Term[],
): Term[] {
  const result = [...all];
  positions.forEach((position, i) => (result[position] = terms[i]));
  return result;
}

/** A loop's parameters and results are called after what it starts from. */
function carriedFrom(w: Terms, inits: readonly Term[], values: readonly SizedValue[]): Term[] {
  return inits.map((init, i) =>
    Object.assign(w.parameter(init, undefined, { isState: true }), {
      source: values[i],
      successorOf: init,
    }),
  );
}

function namedAfter(inits: readonly Term[], results: Term[]): Term[] {
  results.forEach((result, i) => (result.successorOf ??= inits[i]));
  return results;
}

function whileLoop(site: Site): Term[] {
  const { w, op, operands, run } = site;
  const carried = changing(site);
  const inits = pick(operands, carried);
  const closure = (region: SizedRegion, hint: string, results: (made: Term[]) => Term[]) =>
    w.closure(authorsName(op, region) ?? hint, () => {
      const state = carriedFrom(w, inits, pick(region.arguments, carried));
      const made = results(run(region, replaced(operands, carried, state)));
      return { parameters: [state], results: made.map((term) => strong(w, term)) };
    });
  const proceeds = closure(op.regions[0], "proceeds", (made) => made);
  const step = closure(op.regions[1], "step", (made) => pick(made, carried));
  const results = w.results(call("lax.while_loop", proceeds, step, packed(inits)), inits);
  return replaced(operands, carried, namedAfter(inits, results));
}

/** The carried integers that start at a size and grow by one. */
function countersOf({ op, operands, termOf }: Site): Set<number> {
  const [, body] = op.regions;
  const makers = new Map(body.ops.map((inner) => [inner.results[0], inner]));
  const amountOf = (value: SizedValue) => {
    const own = makers.get(value);
    if (own?.name === "refinery.sizes") return attributesOf(own, own.name).value[0];
    return own
      ? asInts(literalOf(own))?.[0]
      : body.arguments.includes(value)
        ? undefined
        : termOf(value).size;
  };
  const found = new Set<number>();
  yielded(body).forEach((next, i) => {
    const [sum, { size, dtype }] = [makers.get(next), operands[i]];
    if (sum?.name !== "stablehlo.add" || sum.operands[0] !== body.arguments[i]) return;
    const step =
      size !== undefined && (dtype === "i32" || dtype === "i64")
        ? amountOf(sum.operands[1])
        : undefined;
    if (step === 1) found.add(i);
  });
  return found;
}

/** JAX's loop that turns the row swaps of an LU factorization into a permutation. */
function swappedRows(
  i: Term,
  [order]: readonly Term[],
  [next]: readonly Term[],
  [init]: readonly Term[],
): Term | undefined {
  const isRead = (x: Term | undefined, array: Term, index: Term) =>
    x?.kind === "take" && x.args.length === 2 && x.args[0] === array && x.args[1] === index;
  if (next.kind !== "set" || init.kind !== "arange" || init.dtype !== "i32") return undefined;
  const [first, second, j] = next.args;
  const pivots = j?.args[0];
  const isSwap =
    first.kind === "set" &&
    first.args[0] === order &&
    first.args[2] === i &&
    isRead(j, pivots, i) &&
    isRead(first.args[1], order, j) &&
    isRead(second, order, i);
  return isSwap &&
    pivots.kind === "item" &&
    pivots.args[0].kind === "lu" &&
    same(pivots.dims[0], i.below!)
    ? pivots
    : undefined;
}

/** A loop whose length the sizes settle, which JAX can differentiate. With outputs it is a scan. */
function fixedLoop(
  site: Site,
  loop: CountedLoop<SizedValue>,
  outer: (value: SizedValue) => Dim | undefined,
  trips: Dim,
): Term[] {
  const { w, op, operands, run, termOf } = site;
  const [, body] = op.regions;
  const [counters, stacks] = [countersOf(site), loop.stacks(outer)];
  const carried = changing(site).filter((i) => !counters.has(i) && !stacks.has(i));
  const inits = pick(operands, carried);
  const rows = new Map<Term, Term>();
  let pivots: Term | undefined;
  const step = w.closure(authorsName(op, body) ?? "step", () => {
    const { scope } = w;
    const rowOf = (array: Term) => {
      if (stacks.size === 0 || array.scope.depth >= scope.depth || !same(array.dims[0], trips))
        return undefined;
      const type = { dtype: array.dtype, dims: array.dims.slice(1) };
      if (!rows.has(array))
        rows.set(
          array,
          w.within(scope, () =>
            w.parameter(type, array.hint && `${array.hint}_i`, { below: array.below }),
          ),
        );
      return rows.get(array);
    };
    const i = w.parameter(INDEX, "i", { below: trips, rowOf });
    const state = carriedFrom(w, inits, pick(body.arguments, carried));
    const counts = [...counters].map((k) =>
      binary(w, convert(w, i, operands[k].dtype), "+", operands[k]),
    );
    const made = run(body, replaced(operands, [...carried, ...counters], [...state, ...counts]));
    const next = pick(made, carried).map((term) => strong(w, term));
    if (stacks.size === 0) {
      if (state.length === 1) pivots = swappedRows(i, state, next, inits);
      return { parameters: [[i], state], results: next };
    }
    const outputs = [...stacks.values()].map(({ update, axis }) =>
      strong(w, sliceAt(w, termOf(update), axis, 0)),
    );
    const used = new Set(
      reachable(py`${[next, outputs, scope.effects]}`, (term) => term.scope.depth >= scope.depth),
    );
    for (const [array, row] of rows) if (!used.has(row)) rows.delete(array);
    if (used.has(i))
      rows.set(
        w.within(scope.parent!, () => arange(w, "i64", trips)),
        i,
      );
    return { parameters: [state, [...rows.values()]], results: [packed(next), packed(outputs)] };
  });
  const ends = [...counters].map((k) =>
    sizeTerm(w, operands[k].dtype, add(operands[k].size!, trips)),
  );
  const finish = (results: Term[]) =>
    replaced(operands, [...counters, ...carried, ...stacks.keys()], [...ends, ...results]);
  if (pivots) return finish([permutationOf(w, pivots, inits[0])]);
  if (stacks.size === 0)
    return finish(
      namedAfter(
        inits,
        w.results(call("lax.fori_loop", 0, dimCode(w, trips), step, packed(inits)), inits),
      ),
    );
  const over = rows.size > 0 ? packed([...rows.keys()]) : keyword("length", dimCode(w, trips));
  const stacked = [...stacks].map(([k, { axis }]) => moveAxis(w, operands[k], axis, 0));
  const [last, outputs] = scanResults(
    w,
    call("lax.scan", step, packed(inits), over),
    inits,
    stacked,
  );
  const placed = [...stacks.values()].map(({ axis, isReverse }, k) =>
    moveAxis(w, reverse(w, outputs[k], isReverse ? [0] : []), 0, axis),
  );
  return finish([...namedAfter(inits, last), ...placed]);
}

function scanResults(w: Terms, code: Code, ...groups: (readonly ArrayType[])[]): Term[][] {
  const pair = w.make("", [], code, OPAQUE, { length: 2 });
  w.keepEffects(pair);
  return groups.map((types, k) =>
    types.length === 1
      ? [w.item(pair, k, typeOf(types[0]))]
      : types.map((type, i) =>
          w.item(w.item(pair, k, { ...OPAQUE, length: types.length }), i, typeOf(type)),
        ),
  );
}

/** A loop that counts in ones to a limit that depends on the data. */
function openLoop(site: Site, { counter, limit }: CountedLoop<SizedValue>): Term[] {
  const { w, op, operands, run, termOf } = site;
  const [cond, body] = op.regions;
  run(cond, operands);
  const [start, end] = [operands[counter], strong(w, termOf(limit))];
  end.isLoopLimit = true;
  const carried = changing(site).filter((i) => i !== counter);
  const inits = pick(operands, carried);
  const step = w.closure(authorsName(op, body) ?? "step", () => {
    const [i, state] = [
      w.parameter(start, "i"),
      carriedFrom(w, inits, pick(body.arguments, carried)),
    ];
    const made = run(body, replaced(operands, [counter, ...carried], [i, ...state]));
    return {
      parameters: [[i], state],
      results: pick(made, carried).map((term) => strong(w, term)),
    };
  });
  const results = namedAfter(
    inits,
    w.results(call("lax.fori_loop", bare(start), end, step, packed(inits)), inits),
  );
  return replaced(
    operands,
    [counter, ...carried],
    [numpy(w, "jnp.maximum", [start, end]), ...results],
  );
}

function branches(site: Site, hints: readonly string[]): Term[] {
  const { w, op, x, run } = site;
  const last = op.regions.length - 1;
  const index = (i: number) => literal(w, x.dtype, i);
  const isTaken = (i: number): Term => {
    if (x.dtype === "i1") return i === 0 ? x : unary(w, "~", x);
    const [flag] = x.args;
    if (last === 1 && x.kind === "convert" && flag.dtype === "i1")
      return i ? flag : unary(w, "~", flag);
    if (i < last) return compare(w, x, "==", index(i));
    return binary(w, compare(w, x, "<", index(0)), "|", compare(w, x, ">=", index(last)));
  };
  return op.regions.map((region, i) =>
    w.closure(authorsName(op, region) ?? hints[i] ?? "branch", () => {
      w.scope.isTaken = () => isTaken(i);
      return { parameters: [], results: run(region, []).map((term) => typed(w, term)) };
    }),
  );
}

export const CONTROL = {
  "func.call": ({ w, operands, types, called }, { callee }) =>
    w.results(called(callee, operands), types),

  "stablehlo.while"(site) {
    const { w, op, termOf } = site;
    const loop = countedLoop(op);
    const own = new Set(op.regions.flatMap((region) => region.arguments));
    const outer = (value: SizedValue) =>
      own.has(value) || !isInteger(value.type.dtype) ? undefined : termOf(value)?.size;
    const { start, end, step, trips } = loop?.counts(outer) ?? {};
    if (loop && trips !== undefined)
      return fixedLoop(
        site,
        loop,
        outer,
        step === 1 ? applyWithin("max", subtract(end!, start!), 0, w.ranges) : trips,
      );
    return loop && step === 1 ? openLoop(site, loop) : whileLoop(site);
  },

  "stablehlo.if"(site) {
    const { w, op, x, types, run } = site;
    if (x.value !== undefined) return run(op.regions[x.value ? 0 : 1], []);
    return w.results(call("lax.cond", x, branches(site, ["if_true", "if_false"])), types);
  },

  "stablehlo.case"(site) {
    const { w, op, x, types, run } = site;
    const last = op.regions.length - 1;
    if (x.value !== undefined || last === 0)
      return run(op.regions[Number(x.value)] ?? op.regions[last], []);
    if (last === 1 && x.kind === "convert" && x.args[0].dtype === "i1")
      return w.results(
        call("lax.cond", x.args[0], branches(site, ["if_false", "if_true"]).toReversed()),
        types,
      );
    // `lax.switch` clamps, whereas a negative index takes the last branch here.
    const isClamped = x.kind === "jnp.clip" && x.args[1].value === 0 && x.args[2].value === last;
    const index = isClamped
      ? x.args[0]
      : select(w, [compare(w, x, "<", literal(w, "i32", 0)), literal(w, "i32", last), x]);
    return w.results(call("lax.switch", typed(w, index), py`[${branches(site, [])}]`), types);
  },

  "chlo.scan"({ w, op, operands, types, run }, { dimension, isReverse }) {
    const [body] = op.regions;
    const inputs = operands.filter((x, i) => x.dims.length > body.arguments[i].dims.length);
    const inits = operands.slice(inputs.length);
    const outputCount = types.length - inits.length;
    const step = w.closure("step", () => {
      const args = body.arguments.map((value) => w.parameter(arrayType(value)));
      const made = run(body, args).map((term) => strong(w, term));
      return {
        parameters: [args.slice(inputs.length), args.slice(0, inputs.length)],
        results: [packed(made.slice(outputCount)), packed(made.slice(0, outputCount))],
      };
    });
    const stacked = types.slice(0, outputCount).map(({ dtype, dims }) => ({
      dtype,
      dims: [dims[dimension], ...dims.toSpliced(dimension, 1)],
    }));
    const over =
      inputs.length > 0
        ? packed(inputs.map((x) => moveAxis(w, x, dimension, 0)))
        : keyword("length", dimCode(w, stacked[0].dims[0]));
    const [last, outputs] = scanResults(
      w,
      call("lax.scan", step, packed(inits), over, keyword("reverse", true, isReverse)),
      inits,
      stacked,
    );
    return [...outputs.map((output) => moveAxis(w, output, 0, dimension)), ...last];
  },
} satisfies Partial<Rules>;
