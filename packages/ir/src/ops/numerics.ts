import { type DType, realPart } from "@refinery/tensor";
import type { TensorShape } from "./inference/shapes.ts";
import type { Context } from "./inference/context.ts";
import { withoutContents } from "./inference/shapes.ts";
import { field, type Fixed, type Read } from "../core/fields.ts";
import { add, floordiv, multiply, product } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { type Costing, define, FAMILIES, tensor, words } from "./definition.ts";
import {
  attributes,
  boolean,
  choice,
  integers,
  keyword,
  oneType,
  operands,
  usualForm,
} from "./syntax/pieces.ts";

// Whole routines: linear algebra, transforms, normalisation and random numbers.

/** The size of the square matrices in an operand. */
function squareSize(c: Context, index: number): Dim {
  const { shape } = c.tensor(index, FAMILIES.inexact);
  c.check(shape.length >= 2, `${c.nameOf(index)} must be a matrix, or a batch of them`);
  return c.equal(
    shape[shape.length - 2],
    shape[shape.length - 1],
    `the rows and columns of ${c.nameOf(index)}`,
  );
}

export const FFT = {
  type: field.choice("fft_type", "fft_type", words("FFT IFFT RFFT IRFFT")),
  lengths: field.sizes("fft_length"),
};

export function fft(c: Context, { type: kind, lengths }: Read<typeof FFT>): TensorShape {
  const { dtype, shape } = c.tensor(0);
  c.check(
    lengths.length >= 1 && lengths.length <= Math.min(3, shape.length),
    "it transforms 1 to 3 axes, and no more than its operand has",
  );
  const wanted: readonly DType[] =
    kind === "RFFT" ? ["f32", "f64"] : ["complex<f32>", "complex<f64>"];
  c.check(wanted.includes(dtype), `${kind} takes ${wanted.join(" or ")}, not ${dtype}`);
  const halved = lengths.map((size, i) =>
    i === lengths.length - 1 && (typeof size !== "number" || size > 0)
      ? add(floordiv(size, 2), 1)
      : size,
  );
  const batch = shape.slice(0, -lengths.length);
  c.equalSizes(
    shape.slice(-lengths.length),
    kind === "IRFFT" ? halved : lengths,
    "its operand's last axes and what its length implies",
  );
  if (kind === "RFFT")
    return tensor({ dtype: dtype === "f32" ? "complex<f32>" : "complex<f64>" }, [
      ...batch,
      ...halved,
    ]);
  return tensor({ dtype: kind === "IRFFT" ? realPart(dtype) : dtype }, [...batch, ...lengths]);
}

function fftFlops({ operands: [operand] }: Costing, { lengths }: Fixed<Read<typeof FFT>>): Dim {
  const logs = lengths.map((length) => Math.floor(Math.log2(length || 1)));
  return product([8, ...logs, ...operand]);
}

/** `kinds` has a letter for each operand, then each result: `x` like the input, `f` per feature. */
function batchNorm<Name extends string>(name: Name, given: string, made: string) {
  return define({
    name: `stablehlo.batch_norm_${name}`,
    attributes: { epsilon: field.float("epsilon"), featureIndex: field.int("feature_index") },
    operands: given.length,
    results: made.length,
    infer(c, { featureIndex }) {
      const input = c.tensor(0, FAMILIES.float);
      const features = [input.shape[c.axis(featureIndex, input.shape.length, "feature_index")]];
      const shapeOf = (kind: string): readonly Dim[] => (kind === "x" ? input.shape : features);

      c.tensors().forEach((operand, i) => {
        c.equalElements(input, operand, "its operands");
        c.equalSizes(
          operand.shape,
          shapeOf(given[i]),
          `${c.nameOf(i)} and ${given[i] === "x" ? "the input" : "the feature axis"}`,
        );
      });
      return made.split("").map((kind) => tensor(input, shapeOf(kind)));
    },
    flops: ({ operands: [input] }) => multiply(4 * made.length, product(input)),
  });
}

export const RANDOM_BITS = {
  algorithm: field.choice("rng_algorithm", "rng_algorithm", words("DEFAULT THREE_FRY PHILOX")),
};

export const NUMERICS = [
  define({
    name: "stablehlo.cholesky",
    traits: ["core"],
    attributes: { lower: field.flag("lower") },
    operands: 1,
    syntax: [operands, keyword("lower", "lower", boolean, "optional"), attributes, oneType],
    infer(c) {
      const size = squareSize(c, 0);
      return tensor(c.tensor(0), [...c.tensor(0).shape.slice(0, -2), size, size]);
    },
    flops: ({ operands: [a] }) => floordiv(product([...a, a[a.length - 1]]), 3),
  }),
  define({
    name: "stablehlo.triangular_solve",
    traits: ["core"],
    attributes: {
      leftSide: field.lenient(field.bool("left_side"), false),
      lower: field.lenient(field.bool("lower"), false),
      unitDiagonal: field.lenient(field.bool("unit_diagonal"), false),
      transpose: field.choice("transpose_a", "transpose", words("NO_TRANSPOSE TRANSPOSE ADJOINT")),
    },
    operands: 2,
    infer(c, { leftSide }) {
      const size = squareSize(c, 0);
      const [a, b] = c.tensors();
      c.equalElements(a, b, "its operands");
      c.check(a.shape.length === b.shape.length, "its operands must have the same number of axes");
      c.equalSizes(a.shape.slice(0, -2), b.shape.slice(0, -2), "the batches of its operands");
      c.equal(
        size,
        b.shape[b.shape.length - (leftSide ? 2 : 1)],
        "the sizes that its operands share",
      );

      return tensor(b, b.shape);
    },
    flops: ({ operands: [a, b] }) => product([...b, a[a.length - 1]]),
  }),
  define({
    name: "stablehlo.fft",
    traits: ["core"],
    attributes: FFT,
    operands: 1,
    syntax: usualForm(
      keyword("type", "fft_type", choice("stablehlo.fft_type")),
      keyword("length", "fft_length", integers),
    ),
    infer: fft,
    flops: fftFlops,
  }),
  batchNorm("inference", "xffff", "x"),
  batchNorm("training", "xff", "xff"),
  batchNorm("grad", "xfffx", "xff"),
  define({
    name: "stablehlo.rng",
    traits: ["core", "effects", "sized"],
    attributes: {
      distribution: field.choice("rng_distribution", "rng_distribution", ["UNIFORM", "NORMAL"]),
    },
    operands: 3,
    syntax: usualForm(
      keyword("distribution", "rng_distribution", choice("stablehlo.rng_distribution")),
    ),
    infer(c, { distribution }) {
      const family = distribution === "NORMAL" ? FAMILIES.float : FAMILIES.real;
      c.equalElements(c.scalar(0, family), c.scalar(1, family), "its first two operands");
      return tensor(c.tensor(0), c.sizes(2));
    },
  }),
  define({
    name: "stablehlo.rng_bit_generator",
    traits: ["core"],
    attributes: RANDOM_BITS,
    operands: 1,
    results: 2,
    syntax: usualForm(keyword("algorithm", "rng_algorithm", choice("stablehlo.rng_algorithm"))),
    infer: (c) => [
      withoutContents(c.tensor(0)),
      c.asTensor(c.declared(1), "its output", FAMILIES.real),
    ],
  }),
];
