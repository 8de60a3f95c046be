import {
  checkCustomCall,
  customCallTarget,
  type Op,
  readLibraryCall,
  ruleFor,
  type RuleTable,
} from "@refinery/ir";
import type { CustomKernels } from "../../custom-kernel.ts";
import type { Compute, Kernel } from "../kernel.ts";
import { BITCAST } from "./bitcast.ts";
import { CHECKS } from "./checks.ts";
import { CONTROL } from "./control.ts";
import { CONVOLUTION } from "./convolution.ts";
import { customCall } from "./custom.ts";
import { DOT } from "./dot.ts";
import { DYNAMIC } from "./dynamic.ts";
import { ELEMENTWISE } from "./elementwise.ts";
import { FFT } from "./fft.ts";
import { INDEXING } from "./indexing.ts";
import { DYNAMIC_CALLS, LINEAR_ALGEBRA } from "./library.ts";
import { MOVEMENT } from "./movement.ts";
import { RANDOM } from "./random.ts";
import { REDUCTION } from "./reduction.ts";
import { SIZES } from "./sizes.ts";
import { SORT } from "./sort.ts";
import { WINDOW } from "./window.ts";

const KERNELS = {
  ...ELEMENTWISE,
  ...MOVEMENT,
  ...BITCAST,
  ...INDEXING,
  ...REDUCTION,
  ...WINDOW,
  ...SORT,
  ...DOT,
  ...CONVOLUTION,
  ...FFT,
  ...LINEAR_ALGEBRA,
  ...RANDOM,
  ...CONTROL,
  ...DYNAMIC,
  ...SIZES,
  ...CHECKS,
} satisfies RuleTable<Op, Compute>;

export function kernelFor(op: Op, custom?: CustomKernels): Kernel | undefined {
  const target = customCallTarget(op);
  if (target !== undefined) {
    const supplied = custom?.get(target);
    if (supplied) return customCall(supplied);
    if (Object.hasOwn(DYNAMIC_CALLS, target)) return DYNAMIC_CALLS[target];
    if (checkCustomCall(op).length > 0 || !readLibraryCall(op)) return undefined;
  }
  const rule = ruleFor<Op, Compute>(KERNELS, op);
  return typeof rule === "function" ? rule : undefined;
}
