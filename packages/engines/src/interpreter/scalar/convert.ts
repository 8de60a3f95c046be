import {
  type DType,
  DTYPES,
  integerRange,
  isInteger,
  isWideInteger,
  realPart,
  type Tensor,
  zeros,
} from "@refinery/tensor";
import { apply, type Row } from "../rows.ts";
import { lift } from "./lift.ts";

export function copyRow(lanes: number): Row {
  return (count, cursors) => {
    const { data: out, at, step } = cursors[0];
    const { data, at: from, step: fromStep } = cursors[1];
    for (let n = 0, o = at, i = from; n < count; n++, o += step, i += fromStep) {
      out[o] = data[i];
      if (lanes === 2) out[o + 1] = data[i + 1];
    }
  };
}

/** A double that rounds to a narrower float as `x` itself would: lost bits stay as one sticky bit. */
function roundToOdd(x: bigint): number {
  const magnitude = x < 0n ? -x : x;
  if (magnitude < 2n ** 53n || (magnitude & 0x7ffn) === 0n) return Number(x);
  return Number((magnitude & ~0x7ffn) | 0x800n) * (x < 0n ? -1 : 1);
}

/** As in XLA: toward zero, saturating, with NaN as 0. */
function floatToInteger(to: DType): Row {
  const [min, max] = integerRange(to);
  const [low, high] = [Number(min), Number(max)];
  if (!isWideInteger(to)) return lift((x: number) => Math.min(Math.max(x, low), high), to);
  return lift((x: number) => (x <= low ? min : x >= high ? max : BigInt(Math.trunc(x) || 0)), to);
}

function realConversion(from: DType, to: DType): Row {
  if (to === "i1") return lift((x: number | bigint) => (x === 0 || x === 0n ? 0 : 1), to);
  if (isWideInteger(from)) {
    if (isWideInteger(to)) return copyRow(1);
    if (isInteger(to)) return lift((x: bigint) => Number(BigInt.asIntN(32, x)), to);
    return lift(to === "f64" ? (x: bigint) => Number(x) : roundToOdd, to);
  }
  if (isInteger(to) && DTYPES[from].kind === "float") return floatToInteger(to);
  return lift((x: number) => (isWideInteger(to) ? BigInt(x) : x), to);
}

export function convertRow(from: DType, to: DType): Row {
  const [fromLanes, toLanes] = [DTYPES[from].lanes, DTYPES[to].lanes];
  if (from === to || fromLanes + toLanes === 4) return copyRow(toLanes);
  // Read as a real row, a complex one is its real parts.
  const real = realConversion(realPart(from), realPart(to));
  if (toLanes === 1) return real;
  return (count, cursors) => {
    real(count, cursors);
    const { data, at, step } = cursors[0];
    for (let n = 0; n < count; n++) data[at + n * step + 1] = 0;
  };
}

export function convert(tensor: Tensor, dtype: DType): Tensor {
  if (tensor.dtype === dtype) return tensor;
  const result = zeros(dtype, tensor.shape);
  apply(convertRow(tensor.dtype, dtype), [result, tensor]);
  return result;
}
