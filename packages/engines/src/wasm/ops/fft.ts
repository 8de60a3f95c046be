// Stockham's FFT, one kernel per pass, and Bluestein's for lengths with a large prime factor.
import { type DType, fromValues, realPart } from "@refinery/tensor";
import { below, clampIndex, divMod, type Index, linear, scaled } from "../expr/affine.ts";
import type { Expr } from "../expr/expr.ts";
import { type Graph, type NodeType, stored } from "../graph/graph.ts";
import { type Element, type Node, range, type Reader } from "../graph/node.ts";
import { butterfly, rootOfUnity, smallestFactor } from "./butterfly.ts";
import { choose, convert } from "./elementwise.ts";
import { complexProduct } from "./complex.ts";
import { either, pad, view } from "./movement.ts";
import type { Rules } from "./site.ts";

/** Longer butterflies spill more registers than a further pass costs. */
const MAX_RADIX = 8;
/** A prime cannot be split. Up to this one, its butterfly is still quicker than Bluestein's method. */
const MAX_PRIME = 31;
/** Bluestein's chirp squares an index, which must stay exact in a double. */
const MAX_LENGTH = 2 ** 26;

/** Few and even radices, or undefined if a prime factor is too large. */
function radicesOf(n: number): number[] | undefined {
  const primes: number[] = [];
  for (let rest = n; rest > 1; rest /= primes[0]) primes.unshift(smallestFactor(rest));
  if (primes[0] > MAX_PRIME) return undefined;
  for (let count = 1; ; count++) {
    const radices = range(count).map(() => 1);
    for (const prime of primes) radices[radices.indexOf(Math.min(...radices))] *= prime;
    if (radices.every((radix) => radix <= MAX_RADIX || primes.includes(radix)))
      return radices.sort((a, b) => a - b);
  }
}

/** A complex array, or its real and imaginary parts. */
type Signal = readonly Node[];

function readSignal(r: Reader, signal: Signal, index: Index): Element {
  return signal.flatMap((node) => r.read(node, index));
}

function table(
  graph: Graph,
  dtype: DType,
  length: number,
  entry: (i: number) => [number, number],
): Signal {
  const parts = [new Float64Array(length), new Float64Array(length)];
  for (let i = 0; i < length; i++) [parts[0][i], parts[1][i]] = entry(i);
  return parts.map((part) => graph.constant(fromValues(realPart(dtype), [length], part)));
}

function stockham(
  graph: Graph,
  input: Node,
  axis: number,
  radices: readonly number[],
  sign: number,
  factor: number,
): Node {
  const { dtype, shape } = input;
  let signal = input;
  let done = 1;
  for (const radix of radices) {
    const [source, stride, count] = [signal, done, shape[axis] / done / radix];
    const last = count === 1;
    const twiddles = last
      ? []
      : table(graph, dtype, radix * count, (i) =>
          rootOfUnity(sign * Math.floor(i / count) * (i % count), radix * count),
        );
    [signal] = graph.procedure([input], [source, ...twiddles], (k, [output]) =>
      k.nest(shape.toSpliced(axis, 1, count, stride), 0, (index) => {
        const [j, s] = index.slice(axis);
        const at = (step: number, offset: number): Index =>
          index.toSpliced(
            axis,
            2,
            linear(
              k.pool,
              [
                [j, step * stride],
                [s, 1],
              ],
              offset * stride,
            ),
          );
        const terms = range(radix).map((q) => k.read(source, at(1, q * count)));
        const sums = butterfly(terms, sign).map((sum, q) => {
          if (last) return sum.map((part) => part.mul(factor));
          return q === 0
            ? sum
            : complexProduct(sum, readSignal(k, twiddles, [scaled(j, 1, q * count)]));
        });
        sums.forEach((sum, q) => k.store(output, at(radix, q), sum));
      }),
    );
    done *= radix;
  }
  return signal;
}

/** `input` times a signal that runs along one axis. */
function modulate(graph: Graph, input: Node, axis: number, by: Signal): Node {
  return graph.node(input, {
    inputs: [input, ...by],
    cost: 6,
    at: (index, r) => complexProduct(r.read(input, index), readSignal(r, by, [index[axis]])),
  });
}

function truncate(graph: Graph, input: Node, axis: number, length: number): Node {
  return view(graph, input, input.shape.with(axis, length), (index) => index);
}

/** As a convolution with a chirp, by jk = (j² + k² - (k - j)²) / 2. */
function bluestein(graph: Graph, input: Node, axis: number, sign: number, factor: number): Node {
  const { dtype, shape } = input;
  const n = shape[axis];
  const size = 2 ** Math.ceil(Math.log2(2 * n - 1));
  const radices = radicesOf(size)!;
  const chirp = table(graph, dtype, n, (j) => rootOfUnity(sign * j * j, 2 * n));
  const taps = new Float64Array(2 * size);
  for (let j = 1 - n; j < n; j++)
    taps.set(rootOfUnity(-sign * j * j, 2 * n), 2 * ((j + size) % size));
  const response = stockham(
    graph,
    graph.constant(fromValues(dtype, [size], taps)),
    0,
    radices,
    -1,
    1,
  );
  const none = shape.map(() => 0);
  const long = pad(
    graph,
    modulate(graph, input, axis, chirp),
    graph.zero(dtype),
    shape.with(axis, size),
    none,
    none,
  );
  const spectrum = modulate(graph, stockham(graph, long, axis, radices, -1, 1), axis, [response]);
  return modulate(
    graph,
    truncate(graph, stockham(graph, spectrum, axis, radices, 1, factor / size), axis, n),
    axis,
    chirp,
  );
}

function transform(graph: Graph, input: Node, axis: number, inverse: boolean): Node {
  const n = input.shape[axis];
  if (n === 1) return input;
  const [sign, factor] = inverse ? [1, 1 / n] : [-1, 1];
  const radices = radicesOf(n);
  return radices
    ? stockham(graph, input, axis, radices, sign, factor)
    : bluestein(graph, input, axis, sign, factor);
}

/** The spectrum of a real signal of length `n`: its second half mirrors the first. */
function mirrored(graph: Graph, half: Node, n: number): Node {
  const axis = half.shape.length - 1;
  const kept = half.shape[axis];
  return graph.node(
    { dtype: half.dtype, shape: half.shape.with(axis, n) },
    {
      inputs: [half],
      cost: 1,
      at(index, r) {
        const [direct, [re, im]] = [index[axis], scaled(index[axis], -1, n)].map((i) =>
          r.read(half, index.with(axis, clampIndex(i, 0, kept - 1))),
        );
        return choose(below(index[axis], kept), direct, [re, im.unary("neg")]);
      },
    },
  );
}

/**
 * A real signal of even length is transformed as a complex one of half the length, whose parts are
 * its even and odd samples. This takes either spectrum to the first `count` terms of the other.
 */
function recombined(graph: Graph, input: Node, half: number, count: number, sign: number): Node {
  const axis = input.shape.length - 1;
  const turns = table(graph, input.dtype, count, (k) =>
    rootOfUnity(sign * (2 * k + half), 4 * half),
  );
  return graph.node(
    { dtype: input.dtype, shape: input.shape.with(axis, count) },
    {
      inputs: [input, ...turns],
      cost: 14,
      at(index, r) {
        const at = (k: Expr): Element => {
          const read = (i: Expr): Element => r.read(input, index.with(axis, i));
          const inner = (): Element => read(clampIndex(k, 0, input.shape[axis] - 1));
          // The short spectrum repeats. The ends of the long one are real by definition.
          if (sign < 0) return either(below(k, half), inner, () => read(r.pool.index(0)));
          const [re, im] = inner();
          return [re, below(k, 1).or(below(k, half).not()).select(0, im)];
        };
        const [[a, b], [c, d]] = [at(index[axis]), at(scaled(index[axis], -1, half))];
        const odd = complexProduct([a.sub(c), b.add(d)], readSignal(r, turns, [index[axis]]));
        return [a.add(c), b.sub(d)].map((even, i) => even.add(odd[i]).mul(0.5));
      },
    },
  );
}

function realForward(graph: Graph, input: Node, dtype: DType): Node {
  const axis = input.shape.length - 1;
  const half = input.shape[axis] / 2;
  if (half % 1 > 0) {
    const whole = transform(graph, convert(graph, input, dtype)!, axis, false);
    return truncate(graph, whole, axis, Math.ceil(half));
  }
  const pairs = graph.node(
    { dtype, shape: input.shape.with(axis, half) },
    {
      inputs: [input],
      at: (index, r) =>
        [0, 1].flatMap((i) => r.read(input, index.with(axis, scaled(index[axis], 2, i)))),
    },
  );
  return recombined(graph, transform(graph, pairs, axis, false), half, half + 1, -1);
}

function realInverse(graph: Graph, input: Node, { dtype, shape }: NodeType): Node {
  const axis = shape.length - 1;
  const half = shape[axis] / 2;
  if (half % 1 > 0)
    return convert(
      graph,
      transform(graph, mirrored(graph, input, shape[axis]), axis, true),
      dtype,
    )!;
  const pairs = transform(graph, stored(recombined(graph, input, half, half, 1)), axis, true);
  return graph.node(
    { dtype, shape },
    {
      inputs: [pairs],
      cost: 1,
      at(index, r) {
        const [pair, odd] = divMod(index[axis], 2);
        const [re, im] = r.read(pairs, index.with(axis, pair));
        return [odd.eq(0).select(re, im)];
      },
    },
  );
}

export const FFT = {
  "stablehlo.fft"({ graph, operands: [input], types: [{ dtype, shape }] }, { type, lengths }) {
    if (input.size === 0 || lengths.some((length) => length > MAX_LENGTH)) return undefined;
    const last = shape.length - 1;
    const inverse = type === "IFFT" || type === "IRFFT";
    const outer = (signal: Node): Node =>
      range(lengths.length - 1, shape.length - lengths.length).reduce(
        (node, axis) => transform(graph, node, axis, inverse),
        signal,
      );
    if (type === "IRFFT") return realInverse(graph, outer(input), { dtype, shape });
    return outer(
      type === "RFFT" ? realForward(graph, input, dtype) : transform(graph, input, last, inverse),
    );
  },
} satisfies Rules;
