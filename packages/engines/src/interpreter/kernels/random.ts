import { staticTensor } from "@refinery/ir";
import {
  copy,
  type DType,
  DTYPES,
  elementCount,
  fromStorage,
  isFloat,
  reshape,
  type Tensor,
  toBytes,
  transpose,
  zeros,
} from "@refinery/tensor";
import { philox4x32, stream, threefry2x32 } from "../../special/counters.ts";
import { demand, dtypeOf, type Kernels, numbersOf, scalarOf } from "../kernel.ts";
import { narrow } from "../rows.ts";
import { convert } from "../scalar/convert.ts";
import { nextAfter } from "../scalar/float.ts";
import { bitcast } from "./bitcast.ts";

type Shape = readonly number[];

// The spec leaves the streams open. These are XLA's, which `jax.random` with "rbg" keys relies on.

/** A block's two words go to neighbours along the first even axis, or else along the longest. */
function threefryWords(state: Uint32Array, shape: Shape): Tensor {
  const sizes = shape.length > 0 ? shape : [1];
  const even = sizes.findIndex((size) => size % 2 === 0);
  const axis = even >= 0 ? even : sizes.indexOf(Math.max(...sizes));
  const pairs = Math.ceil(sizes[axis] / 2);
  const rows = elementCount(sizes.slice(0, axis)) * pairs;
  const columns = elementCount(sizes.slice(axis + 1));
  const words = stream(threefry2x32, state, state.subarray(2, 4), rows * columns);
  const woven = transpose(fromStorage("ui32", [rows, columns, 2], words), [0, 2, 1]);
  return narrow(reshape(woven, sizes.with(axis, 2 * pairs)), axis, 0, sizes[axis]);
}

/** With a state of two ui64, the key also serves as the counter's high half. */
function philoxWords(state: Uint32Array, count: number): Tensor {
  const high = state.length > 4 ? state.subarray(4, 6) : state.subarray(0, 2);
  const counter = Uint32Array.of(state[2], state[3], ...high);
  const words = stream(philox4x32, state, counter, Math.ceil(count / 4));
  state.set(counter.subarray(0, state.length - 2), 2);
  return fromStorage("ui32", [count], words.subarray(0, count));
}

export function rngBitGenerator(algorithm: string, initial: Tensor, dtype: DType, shape: Shape) {
  const outputState = copy(initial);
  const state = new Uint32Array(toBytes(outputState).buffer);
  demand(
    DTYPES[initial.dtype].bits >= 32 && state.length >= 4 && state.length <= 6,
    () => "its state must be two or three ui64, a key and then a counter.",
  );
  const { bits } = DTYPES[dtype];
  const count = elementCount(shape);
  let words: Tensor;
  if (algorithm !== "THREE_FRY") words = philoxWords(state, bits === 64 ? 2 * count : count);
  else if (bits < 64) words = threefryWords(state, shape);
  else
    words = fromStorage(
      "ui32",
      [2 * count],
      stream(threefry2x32, state, state.subarray(2, 4), count),
    );
  const raw =
    bits === 64
      ? reshape(words, [...shape, 2])
      : reshape(convert(words, `ui${bits}` as DType), shape);
  return [outputState, bitcast(raw, dtype)];
}

function rng(a: Tensor, b: Tensor, shape: Shape, normal: boolean, seed: number): Tensor {
  const { dtype } = a;
  const count = elementCount(shape);
  const words = stream(philox4x32, Uint32Array.of(seed, 0), new Uint32Array(4), count);
  const unit = (at: number) => ((words[at] >>> 5) * 2 ** 26 + (words[at + 1] >>> 6)) / 2 ** 53;
  const [first, second] = [scalarOf(a), scalarOf(b)];
  if (!isFloat(dtype)) {
    const low = BigInt(a.data[a.offset]);
    const width = BigInt(b.data[b.offset]) - low;
    demand(width > 0n, () => `the range from ${first} up to ${second} is empty.`);
    const draws = new BigUint64Array(words.buffer);
    const values = new BigInt64Array(count).map((_, i) => low + ((draws[2 * i] * width) >> 64n));
    return convert(fromStorage("i64", shape, values), dtype);
  }
  const values = zeros("f64", shape);
  // Rounding must not reach the upper bound, which is excluded.
  const greatest = nextAfter(dtype)(second, first);
  for (let i = 0; i < count; i++) {
    const [u, v] = [unit(4 * i), unit(4 * i + 2)];
    values.data[i] = normal
      ? first + second * Math.sqrt(-2 * Math.log1p(-u)) * Math.cos(2 * Math.PI * v)
      : Math.min(first + (second - first) * u, greatest);
  }
  return convert(values, dtype);
}

export const RANDOM = {
  "stablehlo.rng_bit_generator"({ results }, { algorithm }) {
    const { shape } = staticTensor(results[1].type);

    return ([state]) => rngBitGenerator(algorithm, state, dtypeOf(results[1]), shape);
  },

  "stablehlo.rng"(_, { distribution }) {
    const normal = distribution === "NORMAL";
    return ([a, b, shape], scope) => rng(a, b, numbersOf(shape), normal, scope.nextSeed());
  },
} satisfies Kernels;
