import { realPart } from "@refinery/tensor";
import type { SizedBuilder } from "../../../build/builder.ts";
import { product, subtract } from "../../../dims/arithmetic.ts";
import type { Dim } from "../../../dims/dim.ts";
import type { AttributesOf } from "../../../ops/registry.ts";
import type { V } from "../site.ts";

export function transposeFft(
  b: SizedBuilder,
  ct: V,
  { type, lengths }: AttributesOf<"stablehlo.fft", Dim>,
): V {
  const transform = (kind: typeof type, x: V) =>
    b.make("stablehlo.fft", [x], { type: kind, lengths });
  const count = (like: V) =>
    b.convert(b.convert(b.size(product(lengths)), realPart(like.type.dtype)), like.type.dtype);
  if (type === "FFT") return b.times(transform("IFFT", ct), count(ct));
  if (type === "IFFT") return b.over(transform("FFT", ct), count(ct));
  const [last, length] = [ct.dims.length - 1, lengths[lengths.length - 1]];
  if (type === "RFFT") {
    const whole = transform("IFFT", b.padAxis(ct, last, 0, subtract(length, ct.dims[last])));
    const real = b.math("real", whole);
    return b.times(real, count(real));
  }
  // Each frequency but the first and Nyquist's stands for its mirror image too.
  const half = transform("RFFT", b.over(ct, count(ct)));
  const k = b.iota("i64", half.dims, last);
  const isAlone = b.math(
    "or",
    b.compare("EQ", k, 0),
    b.compare("EQ", b.times(k, 2), b.size(length)),
  );
  return b.select(isAlone, half, b.plus(half, half));
}
