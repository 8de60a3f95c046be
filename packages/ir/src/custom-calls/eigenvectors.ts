import { Builder } from "../build/builder.ts";
import type { Value } from "../core/module.ts";
import { axesOf, dimsOf } from "../core/sized.ts";

// LAPACK and cuSolver pack a real matrix's eigenvectors: a conjugate pair has its real part in its
// first column, and the first vector's imaginary part in its second.

const byColumn = (b: Builder, row: Value, like: Value) =>
  b.broadcast(row, dimsOf(like), axesOf(like).toSpliced(-2, 1));

export function packEigenvectors(b: Builder, vectors: Value, imaginary: Value): Value {
  const isSecond = byColumn(b, b.compare("LT", imaginary, 0), vectors);
  return b.select(isSecond, b.math("negate", b.math("imag", vectors)), b.math("real", vectors));
}

/** A pair starts where an odd number of complex eigenvalues has been seen. */
export function unpackEigenvectors(b: Builder, packed: Value, eigenvalues: Value): Value {
  if (dimsOf(packed).includes(0)) return b.math("complex", packed, packed);
  const inPair = b.compare("NE", b.math("imag", eigenvalues), 0);
  const [paired, first] = [inPair, runningParity(b, inPair)].map((row) => byColumn(b, row, packed));
  const second = b.math("xor", paired, first);
  const [previous, next] = [b.padAxis(packed, -1, 1, -1), b.padAxis(packed, -1, -1, 1)];
  const conjugate = b.select(second, b.math("negate", packed), 0);
  return b.math("complex", b.select(second, previous, packed), b.select(first, next, conjugate));
}

/** Along the last axis, whether an odd number of flags are set up to and at each place. */
function runningParity(b: Builder, flags: Value): Value {
  let parity = flags;
  for (let step = 1; step < Number(dimsOf(flags).at(-1)); step *= 2)
    parity = b.math("xor", parity, b.padAxis(parity, -1, step, -step));
  return parity;
}
