import { copyInto, type Tensor, zeros } from "@refinery/tensor";
import { conjugate, fourier, type Transform } from "../fourier.ts";
import {
  demand,
  dtypeOf,
  type Kernels,
  otherAxes,
  range,
  sameShape,
  showShape,
  type Work,
} from "../kernel.ts";
import { alongAxes, apply, CHUNK, narrow, offsetsOf } from "../rows.ts";
import { convert, convertRow } from "../scalar/convert.ts";

/** Runs `change` on each line of a complex<f64> view along an axis. */
function* changeLines(tensor: Tensor, axis: number, change: Transform): Work<void> {
  const line = zeros("complex<f64>", [tensor.shape[axis]]);
  const starts = offsetsOf(alongAxes(tensor, otherAxes(tensor.shape.length, [axis])));
  const first = alongAxes(tensor, [axis]);
  const period = Math.ceil(CHUNK / line.data.length);
  for (let i = 0; i < starts.length; i++) {
    const view = { ...first, offset: tensor.offset + starts[i] };
    copyInto(line, view);
    change(line.data as Float64Array);
    copyInto(view, line);
    if (i % period === period - 1) yield;
  }
}

function inverse(forward: Transform): Transform {
  return (x) => {
    conjugate(x);
    forward(x);
    conjugate(x);
    for (let i = 0; i < x.length; i++) x[i] /= x.length / 2;
  };
}

/** The spectrum of a real signal: its second half mirrors the first. */
function fromHalfSpectrum(transform: Transform): Transform {
  return (x) => {
    for (let i = 2, mirror = x.length - 2; i < mirror; i += 2, mirror -= 2) {
      x[mirror] = x[i];
      x[mirror + 1] = -x[i + 1];
    }
    transform(x);
  };
}

export const FFT = {
  "stablehlo.fft"({ results }, { type, lengths }) {
    const length = lengths.at(-1) ?? 0;
    const half = length === 0 ? 0 : Math.floor(length / 2) + 1;
    const backward = type === "IFFT" || type === "IRFFT";
    const plans = new Map<number, Transform>();
    const along = (n: number) => {
      if (!plans.has(n)) plans.set(n, backward ? inverse(fourier(n)) : fourier(n));
      return plans.get(n)!;
    };

    return function* ([operand]) {
      const last = operand.shape.length - 1;
      const outer = range(lengths.length - 1, last + 1 - lengths.length);
      if (type === "RFFT" || type === "IRFFT") {
        const expected = lengths.with(-1, type === "RFFT" ? length : half);
        demand(
          sameShape(operand.shape.slice(-lengths.length), expected),
          () => `shape ${showShape(operand.shape)} does not end in ${showShape(expected)}.`,
        );
      }
      const shape = type === "IRFFT" ? operand.shape.with(last, length) : operand.shape;
      const all = zeros("complex<f64>", shape);
      const given = narrow(all, last, 0, operand.shape[last]);
      apply(convertRow(operand.dtype, all.dtype), [given, operand]);
      const kept = type === "RFFT" ? narrow(all, last, 0, half) : all;

      if (all.data.length > 0) {
        const spectrum = type === "RFFT" ? kept : given;
        if (type !== "IRFFT") yield* changeLines(all, last, along(shape[last]));
        for (const axis of outer) yield* changeLines(spectrum, axis, along(shape[axis]));
        if (type === "IRFFT") yield* changeLines(all, last, fromHalfSpectrum(along(length)));
      }
      return convert(kept, dtypeOf(results[0]));
    };
  },
} satisfies Kernels;
