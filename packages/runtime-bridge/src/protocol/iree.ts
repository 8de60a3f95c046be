// What IREE cannot do, or gets wrong without a word. docs/reference/onnx-and-iree.md lists the same.
import { customCallPlatform, customCallTarget, leaves, type Op } from "@refinery/ir";
import { realPart } from "@refinery/tensor";
import type { IreeOptions } from "./messages.ts";

const OTHER_ENGINE = "Use the xla engine or one of the browser's";

/** Why IREE may not be given the op, as a sentence. */
export function ireeRefusal(
  op: Op,
  { platform, iree }: { readonly platform: string; readonly iree: IreeOptions },
): string | undefined {
  const target = customCallTarget(op);
  if (target !== undefined && customCallPlatform(target)) {
    return `IREE has no linear-algebra library, so it cannot run @${target}. ${OTHER_ENGINE}.`;
  }
  if (op.name === "stablehlo.rng_bit_generator") {
    return `IREE's rng_bit_generator gives other numbers than XLA's. ${OTHER_ENGINE}, or export with jax.random's default generator.`;
  }
  const dtypes = [...op.operands, ...op.results]
    .flatMap(({ type }) => leaves(type))
    .flatMap((type) => (type.kind === "tensor" ? type.dtype : []));
  if (dtypes.some((dtype) => realPart(dtype) === "f64")) {
    if (platform === "metal") {
      return `Metal has no f64, which ${op.name} uses. Run it on the CPU, or export the model in f32.`;
    }
    if (platform === "vulkan" && !iree.architecture) {
      return `Vulkan's baseline has no f64, which ${op.name} uses. Name the GPU's architecture, such as ampere or rdna3, or export the model in f32.`;
    }
  }
  return undefined;
}
