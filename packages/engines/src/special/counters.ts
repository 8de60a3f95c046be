// The counter-based generators of Salmon et al., "Parallel random numbers: as easy as 1, 2, 3".
// Each turns the 32-bit words of a counter into random words, in place.

const ROTATIONS = [13, 15, 26, 6, 17, 29, 16, 24];

export function threefry2x32(words: Uint32Array, key: Uint32Array): void {
  let a = key[0];
  let b = key[1];
  let c = a ^ b ^ 0x1bd11bda;
  let x = (words[0] + a) | 0;
  let y = (words[1] + b) | 0;
  for (let round = 0; round < 20; round++) {
    const rotation = ROTATIONS[round % 8];
    x = (x + y) | 0;
    y = ((y << rotation) | (y >>> (32 - rotation))) ^ x;
    if (round % 4 < 3) continue;
    [a, b, c] = [b, c, a];
    x = (x + a) | 0;
    y = (y + b + (round + 1) / 4) | 0;
  }
  words[0] = x;
  words[1] = y;
}

/** The high word of a product of two words. Both partial products are exact in a double. */
function multiplyHigh(x: number, y: number): number {
  return Math.floor((x * (y >>> 16) + Math.floor((x * (y & 0xffff)) / 2 ** 16)) / 2 ** 16);
}

export function philox4x32(words: Uint32Array, key: Uint32Array): void {
  for (let round = 0; round < 10; round++) {
    const first = words[0];
    const third = words[2];
    words[0] = multiplyHigh(third, 0xcd9e8d57) ^ words[1] ^ (key[0] + round * 0x9e3779b9);
    words[1] = Math.imul(third, 0xcd9e8d57);
    words[2] = multiplyHigh(first, 0xd2511f53) ^ words[3] ^ (key[1] + round * 0xbb67ae85);
    words[3] = Math.imul(first, 0xd2511f53);
  }
}

/** The words of `blocks` successive counters. Leaves `counter`, lowest word first, at the next. */
export function stream(
  generator: typeof philox4x32,
  key: Uint32Array,
  counter: Uint32Array,
  blocks: number,
): Uint32Array {
  const result = new Uint32Array(blocks * counter.length);
  const words = counter.slice();
  for (let at = 0; at < result.length; at += counter.length) {
    words.set(counter);
    generator(words, key);
    result.set(words, at);
    for (let i = 0; i < counter.length; i++) {
      counter[i]++;
      if (counter[i] !== 0) break;
    }
  }
  return result;
}
