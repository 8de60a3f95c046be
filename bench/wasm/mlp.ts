// One f32 perceptron with the same weights, as StableHLO and as ONNX.
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";

export const BATCH = 256;
export const WIDTHS = [784, 512, 512, 10];

export function values(count: number, scale: number): Float32Array {
  return Float32Array.from({ length: count }, (_, i) => scale * Math.sin(i * i + count));
}

const LAYERS = WIDTHS.slice(1).map((width, i) => ({
  shape: [WIDTHS[i], width],
  weights: values(WIDTHS[i] * width, WIDTHS[i] ** -0.5),
  biases: values(width, 0.1),
  last: i === WIDTHS.length - 2,
}));

const type = (...shape: number[]): string => `tensor<${shape.join("x")}xf32>`;

function constant(data: Float32Array, ...shape: number[]): string {
  const digits = Array.from(new Uint8Array(data.buffer), (b) => b.toString(16).padStart(2, "0"));
  return `stablehlo.constant dense<"0x${digits.join("")}"> : ${type(...shape)}`;
}

export function stablehloMlp(): string {
  const layers = LAYERS.map(({ shape: [from, to], weights, biases, last }, i) => {
    const result = type(BATCH, to);
    return `
      %w${i} = ${constant(weights, from, to)}
      %b${i} = ${constant(biases, to)}
      %p${i} = stablehlo.dot_general %x${i}, %w${i}, contracting_dims = [1] x [0] : (${type(BATCH, from)}, ${type(from, to)}) -> ${result}
      %c${i} = stablehlo.broadcast_in_dim %b${i}, dims = [1] : (${type(to)}) -> ${result}
      %s${i} = stablehlo.add %p${i}, %c${i} : ${result}
      %z${i} = stablehlo.constant dense<0.0> : ${result}
      ${last ? `return %s${i}` : `%x${i + 1} = stablehlo.maximum %s${i}, %z${i}`} : ${result}`;
  });
  const [input, output] = [type(BATCH, WIDTHS[0]), type(BATCH, WIDTHS.at(-1)!)];
  return `func.func @main(%x0: ${input}) -> ${output} {${layers.join("")}\n}`;
}

type Field = readonly [number: number, value: number | string | Uint8Array];

/** Field numbers are those of onnx.proto. */
function message(...fields: Field[]): Uint8Array {
  const writer = new BinaryWriter();
  for (const [number, value] of fields) {
    if (typeof value === "number") writer.tag(number, WireType.Varint).int64(value);
    else if (typeof value === "string") writer.tag(number, WireType.LengthDelimited).string(value);
    else writer.tag(number, WireType.LengthDelimited).bytes(value);
  }
  return writer.finish();
}

const FLOAT = 1;

function node(op: string, output: string, ...inputs: string[]): Field {
  return [1, message(...inputs.map((input): Field => [1, input]), [2, output], [4, op])];
}

function initializer(name: string, data: Float32Array, shape: number[]): Field {
  const dims = shape.map((size): Field => [1, size]);
  return [5, message(...dims, [2, FLOAT], [8, name], [9, new Uint8Array(data.buffer)])];
}

function valueInfo(name: string, width: number): Uint8Array {
  const shape = message([1, message([1, BATCH])], [1, message([1, width])]);
  return message([1, name], [2, message([1, message([1, FLOAT], [2, shape])])]);
}

/** Its input is `x0` and its output `y`. */
export function onnxMlp(): Uint8Array {
  const layers = LAYERS.flatMap(({ shape, weights, biases, last }, i) => [
    initializer(`w${i}`, weights, shape),
    initializer(`b${i}`, biases, [shape[1]]),
    node("Gemm", last ? "y" : `s${i}`, `x${i}`, `w${i}`, `b${i}`),
    ...(last ? [] : [node("Relu", `x${i + 1}`, `s${i}`)]),
  ]);
  const ends: Field[] = [
    [11, valueInfo("x0", WIDTHS[0])],
    [12, valueInfo("y", WIDTHS.at(-1)!)],
  ];
  return message([1, 8], [7, message(...layers, [2, "mlp"], ...ends)], [8, message([2, 17])]);
}
