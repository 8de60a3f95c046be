import { isComplex, isFloat } from "@refinery/tensor";
import type { SizedBuilder } from "../../build/builder.ts";
import { fail } from "../../core/diagnostic.ts";
import { customCallTarget, type Op } from "../../core/module.ts";
import { type SizedOp, sizedValue, type SizedValue } from "../../core/sized.ts";

export type V = SizedValue;

/** Undefined is a zero that need not be computed. */
export type Maybe = V | undefined;

/** What a forward rule sees: an op of the new module, and the tangents of its operands. */
export interface Site {
  readonly b: SizedBuilder;
  readonly op: SizedOp;
  readonly x: readonly V[];
  readonly y: readonly V[];
  readonly t: readonly Maybe[];
  /** Whether anything needs the tangent of each result. */
  readonly wanted: readonly boolean[];
}

/** A tangent for each result; one alone is the first's. */
export type Tangents = Maybe | readonly Maybe[];

/** Q of a QR. Its operands are Q, the matrix, the reflectors, tau and any pivots. */
export const Q_OF = "refinery.q_of";
/** X of P A X = B. Its operands are X, A, B, the packed factors and the order of the rows. */
export const SOLVED = "refinery.solved";

/** Ops that last only while we work. Each gives its first operand, which so many of the next move. */
export const STAND_INS: ReadonlyMap<string, number> = new Map([
  [Q_OF, 1],
  [SOLVED, 2],
]);

export const isInexact = ({ type: { dtype } }: V): boolean => isFloat(dtype) || isComplex(dtype);

export const isLoop = ({ name }: Op): boolean => name === "stablehlo.while";
export const isBranch = ({ name }: Op): boolean =>
  name === "stablehlo.if" || name === "stablehlo.case";

export const fresh = (like: V): V => sizedValue(like.type, like.dims);

export const orZero = (b: SizedBuilder, value: Maybe, like: V): V => value ?? b.fill(like, 0);

export function total(b: SizedBuilder, ...terms: readonly Maybe[]): Maybe {
  return terms.reduce((sum, term) => (sum && term ? b.plus(sum, term) : (sum ?? term)), undefined);
}

/** The same op on other operands of the same types. */
export function again(b: SizedBuilder, op: SizedOp, operands: readonly V[]): readonly V[] {
  return b.push(op.name, operands, op.results.map(fresh), op.attributes, op.regions);
}

/** `x * y`, but zero times anything is zero, even times infinity or NaN. */
export function strongProduct(b: SizedBuilder, x: V, y: V): V {
  const product = b.times(x, y);
  const hasZero = b.math("or", b.compare("EQ", x, 0), b.compare("EQ", y, 0));
  return unlessSpoilt(b, product, hasZero);
}

/** Only a NaN is replaced, so that the derivative of this is still right where a factor is zero. */
export function unlessSpoilt(b: SizedBuilder, value: V, isZero: V): V {
  return b.select(b.math("and", isZero, b.compare("NE", value, value)), 0, value);
}

export function refuse(op: Op, why: string): never {
  const target = customCallTarget(op);
  const name = target === undefined ? op.name : `@${target}`;
  const way =
    "Leave out the arguments that reach it, or export the model with its author's own derivative.";
  return fail("no-derivative", `${name} ${why}. ${way}`, op.span);
}
