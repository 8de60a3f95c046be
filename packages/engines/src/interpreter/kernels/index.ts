import { checkCustomCall, customCallTarget, type Op, readLibraryCall } from "@refinery/ir";
import type { CustomKernels } from "../../custom/kernel.ts";
import type { Kernel } from "../kernel.ts";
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
import { DYNAMIC_CALLS, libraryCall, LINEAR_ALGEBRA } from "./library.ts";
import { MOVEMENT } from "./movement.ts";
import { RANDOM } from "./random.ts";
import { REDUCTION } from "./reduction.ts";
import { SIZES } from "./sizes.ts";
import { SORT } from "./sort.ts";
import { WINDOW } from "./window.ts";

const KERNELS = new Map(
  [
    ELEMENTWISE,
    MOVEMENT,
    BITCAST,
    INDEXING,
    REDUCTION,
    WINDOW,
    SORT,
    DOT,
    CONVOLUTION,
    FFT,
    LINEAR_ALGEBRA,
    RANDOM,
    CONTROL,
    DYNAMIC,
    SIZES,
    CHECKS,
  ].flatMap((family) => Object.entries(family)),
);
const BY_TARGET = new Map(Object.entries(DYNAMIC_CALLS));

export function kernelFor(op: Op, custom?: CustomKernels): Kernel | undefined {
  const target = customCallTarget(op);
  if (target === undefined) return KERNELS.get(op.name);
  const supplied = custom?.get(target);
  if (supplied) return customCall(supplied);
  if (BY_TARGET.has(target)) return BY_TARGET.get(target);
  return checkCustomCall(op).length === 0 && readLibraryCall(op) ? libraryCall : undefined;
}
