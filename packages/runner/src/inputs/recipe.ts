import type { Port } from "@refinery/ir";
import {
  broadcastInDim,
  contiguous,
  type Conversion,
  convertExactly,
  DTYPES,
  formatElement,
  generate,
  parseTensor,
  type Tensor,
} from "@refinery/tensor";
import { bindFormula, type InputChoice } from "@refinery/workspace";

/** An input that has been checked, with the costly part still to do. */
export interface Recipe {
  /** What the values depend on, besides the argument's type. */
  readonly keys: readonly unknown[];
  make(): Conversion;
}

/** Typing 0.1 for an f32 loses no digit that was typed, so it deserves no note. */
function convertTyped(typed: Tensor, port: Port): Conversion {
  const conversion = convertExactly(typed, port.dtype);
  if (!conversion.note || typed.data.length > 4096) return conversion;
  const { tensor } = conversion;
  const spell = (from: Tensor, i: number) => formatElement(from, i).replace("+0j", "");
  const count = tensor.data.length / DTYPES[port.dtype].lanes;
  const kept = Array.from({ length: count }, (_, i) => spell(tensor, i) === spell(typed, i));
  return kept.every(Boolean) ? { tensor } : conversion;
}

/** `variable` gives the dimensions and scalars that a formula may read. An array must fit `shape`. */
export function recipeOf(
  choice: InputChoice,
  port: Port,
  shape: readonly number[],
  variable: (name: string) => number | undefined,
): Recipe {
  const { dtype } = port;
  switch (choice.kind) {
    case "value": {
      const { tensor, note } = convertTyped(parseTensor(choice.text), port);
      const spread = () => (tensor.shape.length > 0 ? tensor : broadcastInDim(tensor, shape, []));
      return { keys: [choice.text], make: () => ({ tensor: contiguous(spread()), note }) };
    }
    case "generator": {
      const { generator, seed } = choice;
      const make = () => ({ tensor: generate(generator, dtype, shape, seed) });
      return { keys: [JSON.stringify(generator), seed], make };
    }
    case "formula": {
      const { formula, seed } = choice;
      const bound = bindFormula(formula, { dtype, shape }, seed, variable);
      // A formula stands for real numbers, so rounding them to the argument's type loses no data.
      const make = () => ({ tensor: convertExactly(bound.fill(), dtype).tensor });
      return { keys: [formula, seed, ...bound.reads], make };
    }
    case "array":
      return { keys: [choice.tensor], make: () => convertExactly(choice.tensor, dtype) };
  }
}
