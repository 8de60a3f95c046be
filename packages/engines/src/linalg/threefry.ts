import { contiguous, type Tensor, zeros } from "@refinery/tensor";
import { threefry2x32 } from "../special/counters.ts";

/** On (key0, key1, x0, x1) of one shape. */
export function threefry(operands: readonly Tensor[]): Tensor[] {
  const [key0, key1, first, second] = operands.map((x) => contiguous(x).data as Uint32Array);
  const results = [zeros("ui32", operands[0].shape), zeros("ui32", operands[0].shape)];
  const [key, words] = [new Uint32Array(2), new Uint32Array(2)];
  for (let i = 0; i < first.length; i++) {
    [key[0], key[1], words[0], words[1]] = [key0[i], key1[i], first[i], second[i]];
    threefry2x32(words, key);
    [results[0].data[i], results[1].data[i]] = words;
  }
  return results;
}
