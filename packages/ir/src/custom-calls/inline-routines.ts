import { isComplex, realPart } from "@refinery/tensor";
import { attr } from "../core/attributes.ts";
import type { Builder } from "../core/builder.ts";
import type { Value } from "../core/module.ts";
import { staticTensor, type StaticTensorType, tensorType } from "../core/types.ts";
import type { RoutineOptions } from "./routines.ts";
import { threefryRounds } from "./threefry.ts";

// Routines, and adapters between spellings, written as ordinary ops over static shapes.

export function typeOf(value: Value): StaticTensorType {
  return staticTensor(value.type);
}

export function fullLike(b: Builder, like: Value, scalar: number): Value {
  return b.splat(typeOf(like).dtype, typeOf(like).shape, scalar);
}

function compare(b: Builder, left: Value, direction: string, right: Value): Value {
  return b.op("compare", [left, right], tensorType("i1", typeOf(left).shape), {
    comparison_direction: attr.enum("stablehlo.comparison_direction", direction),
  });
}

function select(b: Builder, pred: Value, onTrue: Value, onFalse: Value): Value {
  return b.op("select", [pred, onTrue, onFalse], onTrue.type);
}

/** `value` has the axes of `shape` that `axes` lists, by default the first ones. */
export function spread(b: Builder, value: Value, shape: readonly number[], axes?: number[]): Value {
  const { dtype, shape: from } = typeOf(value);
  return b.op("broadcast_in_dim", [value], tensorType(dtype, shape), {
    broadcast_dimensions: attr.ints(axes ?? from.map((_, axis) => axis)),
  });
}

export function part(b: Builder, name: "real" | "imag", value: Value): Value {
  const { dtype, shape } = typeOf(value);
  return b.op(name, [value], tensorType(realPart(dtype), shape));
}

export function adjoint(b: Builder, matrix: Value): Value {
  const { dtype, shape } = typeOf(matrix);
  const rank = shape.length;
  const permutation = [...shape.keys()].toSpliced(-2, 2, rank - 1, rank - 2);
  const type = tensorType(
    dtype,
    permutation.map((axis) => shape[axis]),
  );
  const swapped = b.op("transpose", [matrix], type, { permutation: attr.ints(permutation) });
  if (!isComplex(dtype)) return swapped;
  const imag = part(b, "imag", swapped);
  return b.op("complex", [part(b, "real", swapped), b.op("negate", [imag], imag.type)], type);
}

/** The leading block of that shape. */
export function crop(b: Builder, value: Value, shape: readonly number[]): Value {
  if (typeOf(value).shape.every((size, axis) => size === shape[axis])) return value;
  return b.op("slice", [value], tensorType(typeOf(value).dtype, shape), {
    start_indices: attr.ints(shape.map(() => 0)),
    limit_indices: attr.ints(shape),
    strides: attr.ints(shape.map(() => 1)),
  });
}

/** Pads one axis, counted from the end. Negative amounts cut. */
export function padAxis(
  b: Builder,
  value: Value,
  axis: number,
  [low, high]: readonly [number, number],
  fill = 0,
): Value {
  if (low === 0 && high === 0) return value;
  const { dtype, shape } = typeOf(value);
  const none = shape.map(() => 0);
  const type = tensorType(dtype, shape.with(axis, shape[shape.length + axis] + low + high));
  return b.op("pad", [value, b.splat(dtype, [], fill)], type, {
    edge_padding_low: attr.ints(none.with(axis, low)),
    edge_padding_high: attr.ints(none.with(axis, high)),
    interior_padding: attr.ints(none),
  });
}

/** A conjugate pair's real part in its first column, and the first's imaginary part in its second. */
export function packEigenvectors(b: Builder, vectors: Value, imaginary: Value): Value {
  const { shape } = typeOf(vectors);
  const second = compare(b, imaginary, "LT", fullLike(b, imaginary, 0));
  const imag = part(b, "imag", vectors);
  const mask = spread(b, second, shape, [...shape.keys()].toSpliced(-2, 1));
  return select(b, mask, b.op("negate", [imag], imag.type), part(b, "real", vectors));
}

/** Undoes that packing. A pair starts where an odd number of complex eigenvalues has been seen. */
export function unpackEigenvectors(b: Builder, packed: Value, eigenvalues: Value): Value {
  const { shape } = typeOf(packed);
  const zero = fullLike(b, packed, 0);
  const type = tensorType(typeOf(eigenvalues).dtype, shape);
  if (shape.includes(0)) return b.op("complex", [zero, zero], type);
  const imaginary = part(b, "imag", eigenvalues);
  const inPair = compare(b, imaginary, "NE", fullLike(b, imaginary, 0));
  const byColumn = (row: Value) => spread(b, row, shape, [...shape.keys()].toSpliced(-2, 1));
  const [paired, first] = [inPair, runningParity(b, inPair)].map(byColumn);
  const second = b.op("xor", [paired, first], paired.type);
  const [previous, next] = [padAxis(b, packed, -1, [1, -1]), padAxis(b, packed, -1, [-1, 1])];
  const conjugate = select(b, second, b.op("negate", [packed], packed.type), zero);
  const parts = [select(b, second, previous, packed), select(b, first, next, conjugate)];
  return b.op("complex", parts, type);
}

/** Along the last axis, whether an odd number of flags are set up to and at each place. */
function runningParity(b: Builder, flags: Value): Value {
  const { shape } = typeOf(flags);
  let parity = flags;
  for (let step = 1; step < shape[shape.length - 1]; step *= 2) {
    parity = b.op("xor", [parity, padAxis(b, parity, -1, [step, -step])], flags.type);
  }
  return parity;
}

export function triangularSolve(b: Builder, a: Value, rhs: Value, options: RoutineOptions): Value {
  return b.op("triangular_solve", [a, rhs], rhs.type, {
    left_side: attr.bool(options.leftSide),
    lower: attr.bool(options.lower),
    unit_diagonal: attr.bool(options.unitDiagonal),
    transpose_a: attr.enum("stablehlo.transpose", options.transpose),
  });
}

/** Swaps row i with row pivots[i] for each i in turn, skipping pivots out of range as CUDA does. */
export function pivotsToPermutation(b: Builder, pivots: Value, rows: number): Value {
  const pivotShape = typeOf(pivots).shape;
  const batch = pivotShape.slice(0, -1);
  const axis = batch.length;
  const shape = [...batch, rows];
  const type = tensorType("i32", shape);
  const scalar = tensorType("i32", []);
  const iota = (at: Builder) => at.op("iota", [], type, { iota_dimension: attr.int(axis) });
  if (pivotShape[axis] === 0) return iota(b);

  const state = [scalar, type, pivots.type];
  const condition = b.region(state, (c, [i]) => [
    compare(c, i, "LT", c.splat("i32", [], pivotShape[axis])),
  ]);
  const body = b.region(state, (c, [i, permutation, swaps]) => {
    const zero = c.splat("i32", [], 0);
    const entry = (of: Value) => {
      const sizes = [...batch, 1];
      const column = c.op(
        "dynamic_slice",
        [of, ...batch.map(() => zero), i],
        tensorType("i32", sizes),
        {
          slice_sizes: attr.ints(sizes),
        },
      );
      return spread(c, column, shape);
    };
    const [row, here, pivot] = [iota(c), spread(c, i, shape), entry(swaps)];
    const clamped = c.op("clamp", [zero, pivot, c.splat("i32", [], rows - 1)], type);
    const isPivot = compare(c, row, "EQ", select(c, compare(c, clamped, "EQ", pivot), pivot, here));
    const [atPivot] = c.add(
      "stablehlo.reduce",
      [select(c, isPivot, permutation, fullLike(c, row, 0)), zero],
      [tensorType("i32", batch)],
      { dimensions: attr.ints([axis]) },
      [c.region([scalar, scalar], (r, terms) => [r.op("add", terms, scalar)])],
    );
    const moved = select(c, isPivot, entry(permutation), permutation);
    const swapped = select(c, compare(c, row, "EQ", here), spread(c, atPivot, shape), moved);
    return [c.op("add", [i, c.splat("i32", [], 1)], scalar), swapped, swaps];
  });
  const initial = [b.splat("i32", [], 0), iota(b), pivots];
  return b.add("stablehlo.while", initial, state, {}, [condition, body])[1];
}

export function threefry(b: Builder, operands: readonly Value[]): [Value, Value] {
  const { type } = operands[0];
  const constant = (value: number) => fullLike(b, operands[0], value);
  const op = (name: string, left: Value, right: Value) => b.op(name, [left, right], type);
  return threefryRounds(operands, {
    constant,
    add: (left, right) => op("add", left, right),
    xor: (left, right) => op("xor", left, right),
    rotate: (value, bits) =>
      op(
        "or",
        op("shift_left", value, constant(bits)),
        op("shift_right_logical", value, constant(32 - bits)),
      ),
  });
}
