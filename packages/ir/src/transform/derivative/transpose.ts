import { isComplex } from "@refinery/tensor";
import type { SizedBuilder } from "../../build/builder.ts";
import { soleOp } from "../../core/regions.ts";
import { axesOf, type SizedOp } from "../../core/sized.ts";
import { readLibraryCall } from "../../library/call.ts";
import { add, negate, subtract, sum } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { omit } from "../../ops/definition.ts";
import { attributesOf, type AttributesOf, type OpName } from "../../ops/registry.ts";
import { strongly, transposeConvolution, transposeDot } from "./rules/contraction.ts";
import { transposeFft } from "./rules/fourier.ts";
import { ungather, unscatter } from "./rules/indexing.ts";
import { transposeSolve, transposeTridiagonal } from "./rules/solves.ts";
import { selectAndGather, transposeWindowSum } from "./rules/windows.ts";
import { again, type Maybe, orZero, strongProduct, total, unlessSpoilt, type V } from "./site.ts";

// The transposes of the ops that are linear in some operand. A complex number counts as two real
// ones, so a transpose conjugates.

interface Pull {
  readonly b: SizedBuilder;
  readonly op: SizedOp;
  readonly x: readonly V[];
  /** The cotangent of the result. */
  readonly ct: V;
  /** The operand to transpose for. */
  readonly i: number;
  /** Whether `ct` may hold a zero that masks, or an infinity. */
  readonly isWary: boolean;
}

interface Linear<Name extends OpName> {
  /** Whether the op is linear in this operand. In all of them, unless stated. */
  over?(i: number, op: SizedOp): boolean;
  /** Set when it is linear in each operand alone, as a product is, and not in all together. */
  readonly isProduct?: true;
  pull?(site: Pull, attributes: AttributesOf<Name, Dim>): V;
  /** In place of `pull`, for an op that reads a small part: a loop must not pay for the whole each time. */
  into?(site: Pull, sofar: V, attributes: AttributesOf<Name, Dim>): V;
}

/** What a scatter or a reduction does with two values, if that is one op or just takes the new one. */
export function combination({ regions }: SizedOp): string | undefined {
  const region = regions[regions.length - 1];
  const [first, second] = region.arguments;
  if (region.arguments.length === 2 && region.ops.at(-1)?.operands[0] === second) return "replace";
  const op = soleOp(region);
  const isTurned = op?.name === "stablehlo.subtract" && op.operands[0] !== first;
  return isTurned ? undefined : op?.name.replace("stablehlo.", "");
}

const adds = (op: SizedOp) => combination(op) === "add";
const part = (b: SizedBuilder, ct: V, x: V, isReal: boolean) =>
  isComplex(x.type.dtype)
    ? b.math("complex", isReal ? ct : 0, isReal ? 0 : ct)
    : isReal
      ? ct
      : b.fill(ct, 0);

/** For a product whose result has another element type than its operands. */
function contracted(
  { b, x, ct, i, isWary }: Pull,
  product: (b: SizedBuilder, ct: V, other: V) => V,
): V {
  const other = b.conjugate(b.convert(x[1 - i], ct.type.dtype));
  return narrowed(b, isWary ? strongly(b, ct, other, product) : product(b, ct, other), x[i]);
}

function narrowed(b: SizedBuilder, ct: V, { type: { dtype } }: V): V {
  return b.convert(isComplex(ct.type.dtype) && !isComplex(dtype) ? b.math("real", ct) : ct, dtype);
}

const LINEAR: { readonly [Name in OpName]?: Linear<Name> } = {
  "stablehlo.add": { pull: ({ ct }) => ct },
  "stablehlo.subtract": { pull: ({ b, ct, i }) => (i === 0 ? ct : b.math("negate", ct)) },
  "stablehlo.negate": { pull: ({ b, ct }) => b.math("negate", ct) },
  "stablehlo.multiply": {
    isProduct: true,
    pull({ b, x, ct, i, isWary }) {
      const other = b.conjugate(x[1 - i]);
      return isWary ? strongProduct(b, ct, other) : b.times(ct, other);
    },
  },
  "stablehlo.divide": {
    over: (i) => i === 0,
    isProduct: true,
    pull({ b, x, ct, isWary }) {
      const quotient = b.over(ct, b.conjugate(x[1]));
      return isWary ? unlessSpoilt(b, quotient, b.compare("EQ", ct, 0)) : quotient;
    },
  },
  "stablehlo.real": { pull: ({ b, x, ct }) => part(b, ct, x[0], true) },
  "stablehlo.imag": { pull: ({ b, x, ct }) => part(b, ct, x[0], false) },
  "stablehlo.complex": { pull: ({ b, ct, i }) => b.math(i === 0 ? "real" : "imag", ct) },
  "stablehlo.convert": { pull: ({ b, x, ct }) => narrowed(b, ct, x[0]) },
  "stablehlo.reduce_precision": { pull: ({ b, op, ct }) => again(b, op, [ct])[0] },
  "stablehlo.select": {
    over: (i) => i > 0,
    pull: ({ b, x, ct, i }) => b.select(x[0], i === 1 ? ct : 0, i === 1 ? 0 : ct),
  },
  "stablehlo.broadcast_in_dim": {
    pull({ b, x: [x], ct }, { dimensions }) {
      const kept = axesOf(x).filter((axis) => x.dims[axis] !== 1);
      const places = kept.map((axis) => dimensions[axis]);
      const summed = b.sum(ct, omit(axesOf(ct), places));
      const sorted = places.toSorted((p, q) => p - q);
      return b.reshape(
        b.transpose(
          summed,
          places.map((place) => sorted.indexOf(place)),
        ),
        x.dims,
      );
    },
  },
  "stablehlo.reshape": { pull: ({ b, x, ct }) => b.reshape(ct, x[0].dims) },
  "stablehlo.transpose": {
    pull: ({ b, ct }, { permutation }) =>
      b.transpose(
        ct,
        axesOf(ct).map((axis) => permutation.indexOf(axis)),
      ),
  },
  "stablehlo.reverse": { pull: ({ b, op, ct }) => again(b, op, [ct])[0] },
  "stablehlo.slice": {
    pull({ b, x: [x], ct }, { starts, strides }) {
      // Two steps, since a slice that turns out empty has no gaps to count.
      const interior = strides.map((stride) => subtract(stride, 1));
      const spread = b.pad(
        ct,
        0,
        starts,
        starts.map(() => 0),
        interior,
      );
      return b.pad(
        spread,
        0,
        starts.map(() => 0),
        x.dims.map((dim, axis) => subtract(dim, spread.dims[axis])),
      );
    },
  },
  "stablehlo.pad": {
    pull({ b, x: [x], ct, i }, { low, high, interior }) {
      if (i === 1) {
        const isOwn = b.pad(b.splat("i1", x.dims, 1), 0, low, high, interior);
        return b.sum(b.select(isOwn, 0, ct));
      }
      const inner = b.pad(ct, 0, low.map(negate), high.map(negate));
      if (interior.every((gap) => gap === 0)) return inner;
      return b.slice(
        inner,
        low.map(() => 0),
        inner.dims,
        interior.map((gap) => add(gap, 1)),
      );
    },
  },
  "stablehlo.concatenate": {
    pull({ b, x, ct, i }, { dimension }) {
      const start = sum(x.slice(0, i).map(({ dims }) => dims[dimension]));
      return b.sliceAxis(ct, dimension, start, add(start, x[i].dims[dimension]));
    },
  },
  "stablehlo.dynamic_slice": {
    over: (i) => i === 0,
    into: ({ b, x: [, ...starts], ct }, sofar) =>
      b.dynamicUpdateSlice(sofar, b.plus(b.dynamicSlice(sofar, starts, ct.dims), ct), starts),
  },
  "stablehlo.dynamic_update_slice": {
    over: (i) => i < 2,
    pull: ({ b, x: [, update, ...starts], ct, i }) =>
      i === 1
        ? b.dynamicSlice(ct, starts, update.dims)
        : b.dynamicUpdateSlice(ct, b.fill(update, 0), starts),
  },
  "stablehlo.gather": {
    over: (i) => i === 0,
    into: ({ b, x, ct }, sofar, { numbers, sliceSizes }) =>
      ungather(b, sofar, x[1], ct, numbers, sliceSizes),
  },
  "stablehlo.scatter": {
    over: (i, op) => i !== 1 && /^(add|subtract|replace)$/.test(combination(op) ?? ""),
    pull({ b, op, x: [, indices, updates], ct, i }, { numbers }) {
      const kind = combination(op);
      if (i === 0)
        return kind === "replace" ? again(b, op, [ct, indices, b.fill(updates, 0)])[0] : ct;
      const taken = unscatter(b, ct, indices, updates.dims, numbers);
      return kind === "subtract" ? b.math("negate", taken) : taken;
    },
  },
  "stablehlo.reduce": {
    over: (_, op) => adds(op),
    pull: ({ b, x: [x], ct, i }, { dimensions }) =>
      i === 1 ? b.sum(ct) : b.broadcast(ct, x.dims, omit(axesOf(x), dimensions)),
  },
  "stablehlo.reduce_window": {
    over: (i, op) => i === 0 && adds(op),
    pull: ({ b, x, ct }, attributes) => transposeWindowSum(b, ct, x[0], attributes),
  },
  "stablehlo.select_and_scatter": {
    over: (i, op) => i > 0 && adds(op),
    pull: ({ b, op, ct, i }, attributes) =>
      i === 2 ? b.sum(ct) : selectAndGather(b, ct, op, attributes),
  },
  "stablehlo.dot_general": {
    isProduct: true,
    pull: (site, attributes) =>
      contracted(site, (b, ct, other) =>
        transposeDot(b, ct, other, site.x[site.i], site.i, attributes),
      ),
  },
  "stablehlo.convolution": {
    isProduct: true,
    pull: (site, attributes) =>
      contracted(site, (b, ct, other) =>
        transposeConvolution(b, ct, other, site.x[site.i], site.i, attributes),
      ),
  },
  "stablehlo.fft": { pull: ({ b, ct }, attributes) => transposeFft(b, ct, attributes) },
  "stablehlo.triangular_solve": {
    over: (i) => i === 1,
    isProduct: true,
    pull: ({ b, x, ct }, options) => transposeSolve(b, x[0], ct, options),
  },
  "stablehlo.custom_call": {
    over: (i, op) => i === 3 && readLibraryCall(op)?.target.routine === "tridiagonal_solve",
    isProduct: true,
    pull: ({ b, x, ct }) => transposeTridiagonal(b, x, ct),
  },
};

const linearOf = ({ name }: SizedOp) =>
  Object.hasOwn(LINEAR, name) ? (LINEAR[name as OpName] as Linear<OpName>) : undefined;

/** Whether the op is linear in each of these operands. */
export function isLinearIn(op: SizedOp, operands: readonly number[]): boolean {
  const linear = linearOf(op);
  return linear !== undefined && operands.every((i) => linear.over?.(i, op) ?? true);
}

/** The tangent of such an op: the op itself, on tangents. */
export function pushLinear(b: SizedBuilder, op: SizedOp, t: readonly Maybe[]): Maybe {
  const { operands: x } = op;
  if (linearOf(op)?.isProduct)
    return total(b, ...t.map((own, i) => own && again(b, op, x.with(i, own))[0]));
  if (op.name === "stablehlo.add") return total(b, ...t);
  if (op.name === "stablehlo.subtract" && !t[1]) return t[0];
  return again(
    b,
    op,
    x.map((own, i) => (isLinearIn(op, [i]) ? orZero(b, t[i], own) : own)),
  )[0];
}

/** Adds, to what operand `i` has so far, its share of the result's cotangent. */
export function pullLinear(site: Omit<Pull, "x">, sofar: Maybe): V {
  const { b, op, i } = site;
  const linear = linearOf(op)!;
  const [whole, attributes] = [{ ...site, x: op.operands }, attributesOf(op, op.name as OpName)];
  if (linear.into) return linear.into(whole, orZero(b, sofar, op.operands[i]), attributes);
  return total(b, sofar, linear.pull!(whole, attributes))!;
}
