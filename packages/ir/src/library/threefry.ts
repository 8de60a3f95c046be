/** Threefry-2x32 with 20 rounds (Salmon et al. 2011), over any representation of 32-bit words. */
export function threefryRounds<Word>(
  [key0, key1, first, second]: readonly Word[],
  word: {
    constant(value: number): Word;
    add(left: Word, right: Word): Word;
    xor(left: Word, right: Word): Word;
    rotate(value: Word, bits: number): Word;
  },
): [Word, Word] {
  const keys = [key0, key1, word.xor(word.xor(key0, key1), word.constant(0x1bd11bda))];
  let x0 = word.add(first, key0);
  let x1 = word.add(second, key1);
  for (let round = 1; round <= 5; round++) {
    for (const bits of round % 2 ? [13, 15, 26, 6] : [17, 29, 16, 24]) {
      x0 = word.add(x0, x1);
      x1 = word.xor(word.rotate(x1, bits), x0);
    }
    x0 = word.add(x0, keys[round % 3]);
    x1 = word.add(word.add(x1, keys[(round + 1) % 3]), word.constant(round));
  }
  return [x0, x1];
}
