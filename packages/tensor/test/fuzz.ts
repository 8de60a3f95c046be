// FUZZ_RUNS and FUZZ_SEED make the mutation tests a longer or a different search.
import fc from "fast-check";

const { FUZZ_RUNS, FUZZ_SEED } = process.env;

export const search = (runs) => ({
  numRuns: Number(FUZZ_RUNS ?? runs),
  seed: Number(FUZZ_SEED ?? 1),
});
export const PATIENCE = 120_000 + 200 * Number(FUZZ_RUNS ?? 0);

const edit = fc.record({
  kind: fc.constantFrom("set", "set", "flip", "nudge", "cut", "copy"),
  at: fc.noBias(fc.nat()),
  from: fc.noBias(fc.nat()),
  byte: fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('<>{}()[]"%#:,?x-09\n\\'))),
});

export const damage = fc.array(edit, { minLength: 1, maxLength: 3 });

export function mutate(original, edits) {
  let bytes = Buffer.from(original);
  for (const { kind, byte, ...where } of edits) {
    const [at, from] = [where.at % bytes.length, where.from % bytes.length];
    const [before, after] = [bytes.subarray(0, at), bytes.subarray(at)];
    if (kind === "set") bytes[at] = byte;
    if (kind === "flip") bytes[at] ^= 1 << (byte % 8);
    // Two more is the next number in bytecode.
    if (kind === "nudge") bytes[at] += byte % 2 ? 2 : -2;
    if (kind === "cut") bytes = Buffer.concat([before, after.subarray(1 + (byte % 16))]);
    if (kind === "copy") bytes = Buffer.concat([before, bytes.subarray(from, from + byte), after]);
  }
  return new Uint8Array(bytes);
}
