import type { Dim } from "@refinery/ir";
import { axes, isFixed, omit, product } from "@refinery/ir/sized";
import { type DType, fromValues } from "@refinery/tensor";
import type { Builder, Shaped } from "../builder.ts";
import type { Wire } from "../graph.ts";
import { type Complex, multiply } from "../math/complex.ts";
import { held, refuse, type Rule, whole } from "../site.ts";
import { bilinear, matMul } from "./contraction.ts";
import { pad } from "./movement.ts";

// ONNX Runtime's DFT loses up to five digits unless the length is a power of two, so it gets no other.

const MAX_MATRIX = 128;

/** exp(2 pi i turns), with 0 where `turns` is undefined. */
function phases(
  g: Builder,
  dtype: DType,
  shape: readonly number[],
  turns: readonly (number | undefined)[],
): Complex {
  return [Math.cos, Math.sin].map((wave) =>
    g.constant(
      fromValues(
        dtype,
        shape,
        turns.map((turn) => (turn === undefined ? 0 : wave(2 * Math.PI * turn))),
      ),
    ),
  );
}

/** Of rows whose length is a power of two. */
function dft(g: Builder, rows: Complex, isInverse: boolean): Complex {
  const paired = g.concat(
    rows.map((wire) => g.node("Unsqueeze", [wire, g.ints([2])])),
    2,
  );
  // Every opset takes axis 1 of these three by default, but they name it in different ways.
  const spectrum = g.node("DFT", [paired], { inverse: Number(isInverse) });
  return [0, 1].map((part) => g.gather(spectrum, g.size(part), 2));
}

/** Bluestein's convolution with a chirp, whose angles are reduced exactly. */
function chirped(g: Builder, rows: Complex, count: Dim, n: number, sign: number): Complex {
  const { dtype } = rows[0];
  const m = 2 ** Math.ceil(Math.log2(2 * n - 1));
  const turn = (k: number) => (sign * Number(BigInt(k) ** 2n % BigInt(2 * n))) / (2 * n);
  const chirp = phases(g, dtype, [n], axes(n).map(turn));
  const filter = phases(
    g,
    dtype,
    [1, m],
    axes(m).map((k) => (Math.min(k, m - k) < n ? -turn(Math.min(k, m - k)) : undefined)),
  );
  const padded = multiply(g, rows, chirp).map(
    (wire) => pad(g, { wire, dims: [count, n] }, g.scalar(dtype, 0), [0, 0], [0, m - n]).wire,
  );
  const convolved = dft(g, multiply(g, dft(g, padded, false), dft(g, filter, false)), true);
  return multiply(
    g,
    convolved.map((wire) => g.cut(wire, 1, g.size(0), g.size(n))),
    chirp,
  );
}

function transformRows(
  g: Builder,
  rows: Complex,
  count: Dim,
  n: number,
  isInverse: boolean,
): Complex {
  if (n === 1) return rows;
  if (Number.isInteger(Math.log2(n))) return dft(g, rows, isInverse);
  const sign = isInverse ? 1 : -1;
  const turns = () => axes(n * n).map((at) => (sign * ((Math.floor(at / n) * (at % n)) % n)) / n);
  const sums =
    n <= MAX_MATRIX
      ? bilinear(g, rows, phases(g, rows[0].dtype, [n, n], turns()), matMul(g))
      : chirped(g, rows, count, n, sign);
  return isInverse ? sums.map((wire) => g.div(wire, n)) : sums;
}

function transform(
  g: Builder,
  parts: readonly Shaped[],
  axis: number,
  isInverse: boolean,
): Shaped[] {
  const [{ dims }] = parts;
  const order = [...omit(axes(dims.length), [axis]), axis];
  const [count, n] = [product(omit(dims, [axis])), dims[axis] as number];
  const rows = parts.map((x) => g.reshape(g.transpose(x, order), [count, n]).wire);
  return transformRows(g, rows, count, n, isInverse).map((wire) =>
    g.place(g.reshape({ wire, dims: [count, n] }, [...omit(dims, [axis]), n]), order, dims.length),
  );
}

/** The whole spectrum of a real signal of length `n`, from its first half. */
function mirrored(g: Builder, [real, imag]: readonly Shaped[], n: number): Shaped[] {
  const sources = g.ints(axes(n).map((k) => Math.min(k, n - k)));
  const signs = g.values(
    real.wire.dtype,
    [n],
    axes(n).map((k) => (k === 0 ? 0 : Math.sign(n - 2 * k))),
  );
  const wires: Wire[] = [
    g.gather(real.wire, sources, -1),
    g.mul(g.gather(imag.wire, sources, -1), signs),
  ];
  return wires.map((wire) => ({ wire, dims: real.dims.with(-1, n) }));
}

const fft: Rule<"stablehlo.fft"> = ({ g, op, operands: [operand] }, { type: kind, lengths }) => {
  const { dims } = op.results[0];
  const [last, ...others] = axes(dims.length).slice(-lengths.length).reverse();
  if (!isFixed(lengths) || !isFixed(operand.dims.slice(-lengths.length)))
    return refuse(op, " over an axis that is a placeholder");
  const isInverse = kind === "IFFT" || kind === "IRFFT";
  const across = (parts: Shaped[]) =>
    others.reduce((now, axis) => transform(g, now, axis, isInverse), parts);
  let parts = whole(g, operand);
  if (kind === "IRFFT")
    parts = transform(g, mirrored(g, across(parts), lengths[lengths.length - 1]), last, true).slice(
      0,
      1,
    );
  else {
    if (kind === "RFFT") parts.push(g.expand(g.scalar(parts[0].wire.dtype, 0), operand.dims));
    parts = across(
      transform(g, parts, last, isInverse).map((x) =>
        g.slice(
          x,
          dims.map(() => 0),
          dims,
        ),
      ),
    );
  }
  return [
    held(
      parts.map(({ wire }) => wire),
      dims,
    ),
  ];
};

export const FOURIER = { "stablehlo.fft": fft };
