import { isComplex } from "@refinery/tensor";
import { attr, type Attribute } from "../core/attributes.ts";
import { fail } from "../core/diagnostic.ts";
import type { Value } from "../core/module.ts";
import { axesOf, dimsOf, sizedValue, tensorOf } from "../core/sized.ts";
import {
  DEFAULT_OPTIONS,
  DIMS,
  OPERANDS,
  type Role,
  roleDType,
  roleLayout,
  roleShape,
  type Routine,
  type RoutineOptions,
} from "../library/routines.ts";
import { type Target, twins } from "../library/targets.ts";
import { threefryRounds } from "../library/threefry.ts";
import type { Dim } from "../dims/dim.ts";
import type { Direction } from "../ops/elementwise.ts";
import { attributesFor } from "../ops/registry.ts";
import { Builder } from "./builder.ts";

// Matrices are the last two axes; any before them are a batch.

export function matrixTranspose<V extends Value>(b: Builder<V>, x: Value): V {
  const rank = axesOf(x).length;
  return b.moveAxis(x, rank - 1, rank - 2);
}

export function adjoint<V extends Value>(b: Builder<V>, x: Value): V {
  return b.conjugate(matrixTranspose(b, x));
}

export function matmul<V extends Value>(b: Builder<V>, lhs: Value, rhs: Value): V {
  const batch = axesOf(lhs).slice(0, -2);
  const [lhsContracting, rhsContracting] = [[batch.length + 1], [batch.length]];
  return b.dot(lhs, rhs, {
    lhsBatching: batch,
    rhsBatching: batch,
    lhsContracting,
    rhsContracting,
  });
}

/** Where the row compares so with the column: "GE" is the lower triangle. */
export function mask<V extends Value>(b: Builder<V>, like: Value, direction: Direction): V {
  const dims = dimsOf(like);
  const [row, column] = [2, 1].map((back) => b.iota("i32", dims, dims.length - back));
  return b.compare(direction, row, column);
}

/** Zeroes the elements outside that mask. */
export function triangle<V extends Value>(b: Builder<V>, x: Value, direction: Direction): V {
  return b.select(mask(b, x, direction), x, 0);
}

export function triangularSolve<V extends Value>(
  b: Builder<V>,
  a: Value,
  rhs: Value,
  options: Partial<RoutineOptions> = {},
): V {
  return b.make("stablehlo.triangular_solve", [a, rhs], { ...DEFAULT_OPTIONS, ...options });
}

/** Swaps row i with row pivots[i] for each i in turn, skipping pivots out of range as CUDA does. */
export function pivotsToPermutation<V extends Value>(b: Builder<V>, pivots: Value, rows: Dim): V {
  const [batch, count] = [dimsOf(pivots).slice(0, -1), dimsOf(pivots).at(-1)!];
  const [axis, dims] = [batch.length, [...batch, rows]];
  if (count === 0) return b.iota("i32", dims, axis);
  return b.repeat(b.convert(b.size(count), "i32"), [b.iota("i32", dims, axis)], (c, i, [order]) => {
    const entry = (of: Value) =>
      c.broadcast(c.dynamicSlice(of, [...batch.map(() => 0), i], [...batch, 1]), dims);
    const [row, pivot] = [c.iota("i32", dims, axis), entry(pivots)];
    const isInside = c.math(
      "and",
      c.compare("GE", pivot, 0),
      c.compare("LT", pivot, c.convert(c.size(rows), "i32")),
    );
    const isPivot = c.compare("EQ", row, c.select(isInside, pivot, i));
    const atPivot = c.broadcast(c.sum(c.select(isPivot, order, 0), [axis]), dims);
    return [c.select(c.compare("EQ", row, i), atPivot, c.select(isPivot, entry(order), order))];
  })[0];
}

export function threefry<V extends Value>(b: Builder<V>, words: readonly Value[]): [Value, Value] {
  return threefryRounds(words, {
    constant: (value) => b.fill(words[0], value),
    add: (left, right) => b.plus(left, right),
    xor: (left, right) => b.math("xor", left, right),
    rotate: (x, bits) =>
      b.math("or", b.math("shift_left", x, bits), b.math("shift_right_logical", x, 32 - bits)),
  });
}

export type ByRole<V = Value> = Partial<Record<Role, V>>;

/** A library call, as JAX's own lowering writes it. `free` is a size that the operands do not give. */
export function libraryCall<V extends Value>(
  b: Builder<V>,
  target: Target,
  options: RoutineOptions,
  operands: readonly Value[],
  free: Dim = 0,
): ByRole<V> {
  const { routine } = target;
  const [{ dtype }, shapes] = [tensorOf(operands[0]), operands.map(dimsOf)];
  const roles = target.results(options, isComplex(dtype));
  const results = roles.map((role) => {
    const dims = roleShape(routine, role, options, shapes, DIMS).map((size) => size ?? free);
    return sizedValue({ dtype: roleDType(routine, role, dtype) }, dims);
  });
  const order = shapes[0].at(-1);
  const config: Record<string, Attribute | undefined> =
    routine === "hessenberg" && typeof order === "number"
      ? { low: attr.int(1, "i32"), high: attr.int(order, "i32") }
      : {};
  for (const [key, choices] of Object.entries(target.fields)) {
    config[key] = choices.find(([, meaning]) =>
      Object.entries(meaning).every(([name, is]) => options[name as keyof RoutineOptions] === is),
    )?.[0];
  }
  const attributes = attributesFor("stablehlo.custom_call", {
    target: target.name,
    mhloConfig: config,
    operandLayouts: OPERANDS[routine].map((role, i) => roleLayout(role, shapes[i].length, options)),
    resultLayouts: roles.map((role, i) => roleLayout(role, results[i].dims.length, options)),
    aliases: target.aliases.map((operandIndex, result) => ({
      outputTupleIndices: roles.length > 1 ? [result] : [],
      operandIndex,
      operandTupleIndices: [],
    })),
  });
  b.push("stablehlo.custom_call", operands, results, attributes);
  return Object.fromEntries(roles.map((role, i) => [role, results[i]]));
}

/** A routine's results by their roles, in LAPACK's spelling, which `retarget` suits to a GPU. */
export function routine<V extends Value>(
  b: Builder<V>,
  name: Exclude<Routine, "threefry" | "pivots_to_permutation">,
  operands: readonly Value[],
  options: Partial<RoutineOptions> = {},
): ByRole<V> {
  const { dtype } = tensorOf(operands[0]);
  const target =
    twins(name, dtype, "cpu").at(0) ??
    fail("build", `There is no ${name} of ${dtype}. Convert to f32 or f64 first.`, b.origin.span);
  return libraryCall(b, target, { ...DEFAULT_OPTIONS, ...options }, operands);
}
