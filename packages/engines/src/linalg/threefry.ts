import { contiguous, type Tensor, zeros } from "@refinery/tensor";

const ROTATIONS = [13, 15, 26, 6, 17, 29, 16, 24];

/** Threefry-2x32 with 20 rounds, on (key0, key1, x0, x1) of one shape. */
export function threefry(operands: readonly Tensor[]): Tensor[] {
  const [key0, key1, first, second] = operands.map((x) => contiguous(x).data as Uint32Array);
  const results = [zeros("ui32", operands[0].shape), zeros("ui32", operands[0].shape)];
  const keys = new Int32Array(3);
  for (let i = 0; i < first.length; i++) {
    keys[0] = key0[i];
    keys[1] = key1[i];
    keys[2] = key0[i] ^ key1[i] ^ 0x1bd11bda;
    let x0 = (first[i] + keys[0]) | 0;
    let x1 = (second[i] + keys[1]) | 0;
    for (let round = 1; round <= 20; round++) {
      const bits = ROTATIONS[(round - 1) & 7];
      x0 = (x0 + x1) | 0;
      x1 = ((x1 << bits) | (x1 >>> (32 - bits))) ^ x0;
      if (round % 4 !== 0) continue;
      x0 = (x0 + keys[(round >> 2) % 3]) | 0;
      x1 = (x1 + keys[((round >> 2) + 1) % 3] + (round >> 2)) | 0;
    }
    results[0].data[i] = x0;
    results[1].data[i] = x1;
  }
  return results;
}
