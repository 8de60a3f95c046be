import { customCallTarget, type Op } from "../core/module.ts";
import { CHECKS } from "./checks.ts";
import { CHLO } from "./chlo.ts";
import { COLLECTIVES } from "./collectives.ts";
import { CONTRACTIONS } from "./contraction.ts";
import { CONTROL } from "./control.ts";
import { CONVOLUTIONS } from "./convolution.ts";
import { customCall, isSizedCall } from "./custom-call.ts";
import type { OpDef } from "./definition.ts";
import { DYNAMIC } from "./dynamic.ts";
import { ELEMENTWISE } from "./elementwise.ts";
import { enzymeBatch } from "./enzyme.ts";
import { INDEXING } from "./indexing.ts";
import { MOVEMENT } from "./movement.ts";
import { NUMERICS } from "./numerics.ts";
import { RECENT } from "./recent.ts";
import { REDUCTIONS } from "./reduction.ts";
import { SCALAR_ARITHMETIC } from "./scalar-arithmetic.ts";
import { SHAPE_DIALECTS } from "./shape-dialects.ts";

export const OPS: ReadonlyMap<string, OpDef> = new Map(
  [
    ...ELEMENTWISE,
    ...MOVEMENT,
    ...DYNAMIC,
    ...INDEXING,
    ...CONTRACTIONS,
    ...CONVOLUTIONS,
    ...REDUCTIONS,
    ...CONTROL,
    ...NUMERICS,
    ...RECENT,
    ...COLLECTIVES,
    ...CHLO,
    ...SHAPE_DIALECTS,
    ...SCALAR_ARITHMETIC,
    ...CHECKS,
    customCall,
    enzymeBatch,
  ].map((definition) => [definition.name, definition]),
);

/** Whether the values of integers can matter to this op's shapes. */
export function isSized(op: Op): boolean {
  return customCallTarget(op) === undefined ? OPS.get(op.name)?.sized === true : isSizedCall(op);
}
