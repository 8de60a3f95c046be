import { isComplex } from "@refinery/tensor";
import type { MathOp, SizedBuilder } from "../../build/builder.ts";
import { adjoint } from "../../build/linalg.ts";
import { yielded } from "../../core/module.ts";
import { captures } from "../../core/regions.ts";
import { axesOf, type SizedOp, type SizedRegion, sizedValue } from "../../core/sized.ts";
import { readLibraryCall } from "../../library/call.ts";
import { product, same, subtract } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { omit, pick } from "../../ops/definition.ts";
import { attributesOf, hasTrait } from "../../ops/registry.ts";
import { cumulativeAxis, slides } from "../../ops/windows.ts";
import { Copier } from "./copier.ts";
import { LuSolves } from "./lu-solves.ts";
import { spelledOut } from "../sized/spelled-out.ts";
import { takeAlong, unscatter } from "./rules/indexing.ts";
import { reflected } from "./rules/orthogonal.ts";
import { byRole } from "./rules/routines.ts";
import { columnsOf, identity } from "./rules/solves.ts";
import { dilated } from "./rules/windows.ts";
import { fresh, isLoop, Q_OF, refuse, type V } from "./site.ts";
import { combination } from "./transpose.ts";

// Writes the active ops that have no rule of their own in terms of those that have.

type B = SizedBuilder;
type Combine = (b: B, args: readonly V[]) => readonly V[];

/** An op's body of scalar ops, on whole tensors. */
const widened =
  (op: SizedOp): Combine =>
  (b, args) => {
    const copier = new Copier();
    const { dims } = args[0];
    const wide = (value: V) => b.broadcast(copier.use(value), dims);
    const results = copier.inline(b, op.regions[0], args, (_, inner) => {
      if (inner.operands.length === 0) return copier.op(b, inner);
      if (!hasTrait(inner, "elementwise"))
        refuse(op, `has a derivative only if its body is elementwise, and ${inner.name} is not`);
      const made = inner.results.map(({ type }) => sizedValue(type, dims));
      copier.bind(
        inner.results,
        b.push(inner.name, inner.operands.map(wide), made, inner.attributes),
      );
    });
    return results.map((value) => b.broadcast(value, dims));
  };

const halves = ({ operands }: SizedOp) => [
  operands.slice(0, operands.length / 2),
  operands.slice(operands.length / 2),
];

function reduceInTurn(b: B, op: SizedOp): readonly V[] {
  const [inputs, inits] = halves(op);
  const { dimensions } = attributesOf(op, "stablehlo.reduce");
  const [{ dims }] = op.results;
  const count = product(pick(inputs[0].dims, dimensions));
  const order = [...dimensions.toSorted((p, q) => p - q), ...omit(axesOf(inputs[0]), dimensions)];
  // One row more, so that there is one to read even when there are none to reduce.
  const rows = inputs.map((x) =>
    b.padAxis(b.reshape(b.transpose(x, order), [count, ...dims]), 0, 0, 1),
  );
  return b.repeat(
    count,
    inits.map((init) => b.broadcast(init, dims)),
    (c, i, sofar) => widened(op)(c, [...sofar, ...rows.map((x) => c.row(x, i))]),
  );
}

function scanInTurn(b: B, op: SizedOp, axis: number, isReverse: boolean): readonly V[] {
  const [inputs, inits] = halves(op);
  const rows = inputs.map((x) => b.moveAxis(x, axis, 0));
  const [count, ...dims] = rows[0].dims;
  const start = [...inits.map((init) => b.broadcast(init, dims)), ...rows.map((x) => b.fill(x, 0))];
  const final = b.repeat(count, start, (c, step, state) => {
    const i = isReverse ? c.minus(c.size(subtract(count, 1)), step) : step;
    const next = widened(op)(c, [...state.slice(0, rows.length), ...rows.map((x) => c.row(x, i))]);
    return [...next, ...next.map((row, k) => c.withRow(state[rows.length + k], i, row))];
  });
  return final.slice(rows.length).map((x) => b.moveAxis(x, 0, axis));
}

/** As in JAX's pooling, the first of the elements that tie takes all. */
const firstExtreme =
  (direction: "GE" | "LE"): Combine =>
  (b, [sofar, x]) => [
    b.select(b.math("or", b.compare(direction, sofar, x), b.compare("NE", sofar, sofar)), sofar, x),
  ];

/** One step for each place in the window, on every window at once. */
function windowsInTurn(b: B, op: SizedOp): readonly V[] {
  const [inputs, inits] = halves(op);
  const along = slides(attributesOf(op, "stablehlo.reduce_window"));
  const [{ dims }] = op.results;
  if (dims.includes(0)) return op.results.map((result) => b.fill(result, 0));
  const running = cumulativeAxis(inputs[0].dims, along);
  if (running) return scanInTurn(b, op, running.axis, running.isReverse);
  const of = (field: (slide: (typeof along)[number], axis: number) => Dim) => along.map(field);
  const padded = inputs.map((x, k) =>
    b.pad(
      x,
      inits[k],
      of(({ low }) => low),
      of(({ high }) => high),
      of((s) => subtract(s.baseDilation, 1)),
    ),
  );
  const reach = of(({ stride }, axis) => dilated(dims[axis], stride));
  const kind = combination(op);
  const combine =
    kind === "maximum" ? firstExtreme("GE") : kind === "minimum" ? firstExtreme("LE") : widened(op);
  const sizes = of(({ size }) => size);
  return b.repeat(
    product(sizes),
    inits.map((init) => b.broadcast(init, dims)),
    (c, i, sofar) => {
      const starts = along.map(({ size, windowDilation }, axis) => {
        const place = c.math(
          "remainder",
          c.over(i, c.size(product(sizes.slice(axis + 1)))),
          c.size(size),
        );
        return c.times(place, c.size(windowDilation));
      });
      const next = padded.map((x) =>
        c.slice(
          c.dynamicSlice(x, starts, reach),
          of(() => 0),
          reach,
          of(({ stride }) => stride),
        ),
      );
      return combine(c, [...sofar, ...next]);
    },
  );
}

/** Sorts the places along with the values, and takes the values that vary from their places. */
function sortedByPlace(b: B, op: SizedOp, isActive: readonly boolean[]): readonly V[] {
  const {
    operands,
    regions: [body],
  } = op;
  const { dimension } = attributesOf(op, "stablehlo.sort");
  const axis = (dimension + operands[0].dims.length) % operands[0].dims.length;
  const inputs = [...operands, b.iota("i32", operands[0].dims, axis)];
  const sorted = b.sort(inputs, axis, (c, args) => new Copier().inline(c, body, args)[0]);
  return operands.map((x, i) =>
    isActive[i] ? takeAlong(b, x, sorted[operands.length], axis) : sorted[i],
  );
}

function scatterPlainly(b: B, op: SizedOp, isActive: readonly boolean[]): readonly V[] | undefined {
  const [x, indices, updates] = op.operands;
  const { numbers, uniqueIndices } = attributesOf(op, "stablehlo.scatter");
  const kind = combination(op);
  if (kind === "multiply" && (uniqueIndices || !isActive[2])) {
    const factors = b.scatter(
      b.fill(x, 1),
      indices,
      updates,
      numbers,
      uniqueIndices ? undefined : "multiply",
      uniqueIndices,
    );
    return [b.times(x, factors)];
  }
  if (kind !== "replace" || uniqueIndices || !isActive[2]) return undefined;
  // Of the updates that land on one element, only the one that stays there counts.
  const ids = b.reshape(b.plus(b.iota("i64", [product(updates.dims)], 0), 1), updates.dims);
  const winners = b.scatter(b.splat("i64", x.dims, 0), indices, ids, numbers);
  const stays = b.compare("EQ", unscatter(b, winners, indices, updates.dims, numbers), ids);
  return [
    b.scatter(
      b.select(b.compare("EQ", winners, 0), x, 0),
      indices,
      b.select(stays, updates, 0),
      numbers,
      "add",
    ),
  ];
}

class Expander extends Copier {
  private readonly active: ReadonlySet<V>;
  /** The QR factorisations so far, by their tau. */
  private readonly factored = new Map<V, SizedOp>();
  private readonly solves = new LuSolves();
  private readonly wholes: ReturnType<typeof spelledOut>;

  constructor(region: SizedRegion, active: ReadonlySet<V>) {
    super();
    this.active = active;
    this.wholes = spelledOut(region);
  }

  override op(b: B, old: SizedOp): void {
    if (!old.results.some((result) => this.active.has(result))) return void this.copy(b, old);
    if (isLoop(old)) return this.loop(b, old);
    const whole = this.wholes.get(old.results[0]);
    // The other real functions are right as they are spelled, and their rules need slower ops.
    if (whole && (isComplex(whole.of.type.dtype) || whole.name === "bessel_i1e")) {
      const [x, name] = [this.use(whole.of), whole.name as MathOp | "square"];
      this.bind(old.results, [name === "square" ? b.times(x, x) : b.math(name, x)]);
      return;
    }
    const op = this.copy(b, old);
    const isActive = old.operands.map((operand) => this.active.has(operand));
    const captured = captures(old).some((value) => this.active.has(value));
    const results = this.solves.whole(b, op) ?? this.expansion(b, op, isActive, captured);
    if (results) this.bind(old.results, results);
  }

  private copy(b: B, old: SizedOp): SizedOp {
    super.op(b, old);
    const op = b.ops[b.ops.length - 1];
    this.solves.note(op);
    return op;
  }

  private expansion(
    b: B,
    op: SizedOp,
    isActive: readonly boolean[],
    captured: boolean,
  ): readonly V[] | undefined {
    const isPlain = (kinds: RegExp) =>
      !captured && !isActive[1] && kinds.test(combination(op) ?? "");
    switch (op.name) {
      case "stablehlo.map":
        return widened(op)(b, op.operands);
      case "stablehlo.reduce":
        return isPlain(/^(add|maximum|minimum)$/) ? undefined : reduceInTurn(b, op);
      case "stablehlo.reduce_window":
        return isPlain(/^add$/) ? undefined : windowsInTurn(b, op);
      case "stablehlo.sort":
        return sortedByPlace(b, op, isActive);
      case "chlo.top_k":
        return [
          takeAlong(b, op.operands[0], op.results[1], op.operands[0].dims.length - 1),
          op.results[1],
        ];
      case "stablehlo.scatter":
        return scatterPlainly(b, op, isActive);
      case "stablehlo.custom_call":
        return this.reflectors(b, op);
      default:
        return undefined;
    }
  }

  private reflectors(b: B, op: SizedOp): readonly V[] | undefined {
    const call = readLibraryCall(op);
    if (!call) return undefined;
    const [[a, tau, rhs], { routine }] = [op.operands, call.target];
    const { leftSide, transpose } = call.options;
    if (routine.endsWith("qr")) this.factored.set(byRole(call, op.results).tau!, op);
    if (routine === "householder_apply") {
      const isAdjoint = transpose !== "NO_TRANSPOSE";
      return [
        leftSide
          ? reflected(b, a, tau, rhs, isAdjoint)
          : adjoint(b, reflected(b, a, tau, adjoint(b, rhs), !isAdjoint)),
        ...op.results.slice(1),
      ];
    }
    if (routine !== "householder_product") return undefined;
    const source = this.factored.get(tau);
    const out = source && byRole(readLibraryCall(source)!, source.results);
    if (!source || a !== out?.a || !same(columnsOf(a), columnsOf(tau)))
      return [reflected(b, a, tau, identity(b, a), false), ...op.results.slice(1)];
    // Q is smooth even where its reflectors jump, as they do for a matrix that is triangular already.
    const operands = [op.results[0], source.operands[0], a, tau, ...(out.jpvt ? [out.jpvt] : [])];
    return [...b.push(Q_OF, operands, [fresh(a)]), ...op.results.slice(1)];
  }

  /** What a loop carries unchanged becomes a value that it captures, and so is in no checkpoint. */
  private loop(b: B, op: SizedOp): void {
    const [cond, body] = op.regions;
    const changes = body.arguments.map((value, i) => yielded(body)[i] !== value);
    const start = op.operands.map(this.use);
    const changing = (values: readonly V[]) => values.filter((_, i) => changes[i]);
    const merged = (values: readonly V[], next = 0) =>
      start.map((own, i) => (changes[i] ? values[next++] : own));
    const final = b.loop(
      changing(start),
      (c, state) => this.inline(c, cond, merged(state))[0],
      (c, state) => changing(this.inline(c, body, merged(state))),
    );
    this.bind(op.results, merged(final));
  }
}

export function expanded(b: B, region: SizedRegion, active: ReadonlySet<V>): SizedRegion {
  return new Expander(region, active).region(b, region);
}
