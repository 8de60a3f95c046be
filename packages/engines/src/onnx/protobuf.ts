import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { type DType, type Tensor, toBytes } from "@refinery/tensor";

// The messages of onnx.proto that an export needs, by their field numbers there.

/** An opset, and the version of the format that goes with it. */
const USUAL = { opset: 18, format: 8 };
const WITH_BIT_CAST = { opset: 26, format: 13 };

/** TensorProto.DataType. */
export const DATA_TYPES: Readonly<Partial<Record<DType, number>>> = {
  f32: 1,
  ui8: 2,
  i8: 3,
  ui16: 4,
  i16: 5,
  i32: 6,
  i64: 7,
  i1: 9,
  f16: 10,
  f64: 11,
  ui32: 12,
  ui64: 13,
  bf16: 16,
};

export interface ValueInfo {
  readonly name: string;
  readonly dtype: DType;
  /** A size, its name, or null where it has none. Undefined for an unknown rank. */
  readonly shape?: readonly (number | string | null)[] | undefined;
}

export type AttributeValue = number | string | readonly number[] | GraphProto;

export interface NodeProto {
  readonly op: string;
  /** An optional input that is left out has the name "". */
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  readonly attributes: Readonly<Record<string, AttributeValue>>;
  readonly name?: string | undefined;
}

export interface GraphProto {
  readonly name: string;
  readonly nodes: readonly NodeProto[];
  readonly inputs: readonly ValueInfo[];
  readonly outputs: readonly ValueInfo[];
}

export interface Initializer {
  readonly name: string;
  readonly tensor: Tensor;
  /** Where its bytes are, if not in the model. */
  readonly external?:
    | { readonly location: string; readonly offset: number; readonly length: number }
    | undefined;
}

export function isGraph(value: AttributeValue): value is GraphProto {
  return typeof value === "object" && "nodes" in value;
}

const hasBitCast = ({ nodes }: GraphProto): boolean =>
  nodes.some(
    ({ op, attributes }) =>
      op === "BitCast" || Object.values(attributes).filter(isGraph).some(hasBitCast),
  );

class Writer extends BinaryWriter {
  integer(field: number, value: number): void {
    this.tag(field, WireType.Varint).int64(value);
  }

  text(field: number, value: string): void {
    this.tag(field, WireType.LengthDelimited).string(value);
  }

  message(field: number, body: () => void): void {
    this.tag(field, WireType.LengthDelimited).fork();
    body();
    this.join();
  }
}

function writeValueInfo(w: Writer, { name, dtype, shape }: ValueInfo): void {
  const dimension = (size: number | string | null) => {
    if (typeof size === "number") w.integer(1, size);
    else if (size !== null) w.text(2, size);
  };
  w.text(1, name);
  w.message(2, () =>
    w.message(1, () => {
      w.integer(1, DATA_TYPES[dtype] as number);
      if (shape) w.message(2, () => shape.forEach((size) => w.message(1, () => dimension(size))));
    }),
  );
}

/** Field 20 is AttributeProto.AttributeType. */
function writeAttribute(w: Writer, name: string, value: AttributeValue): void {
  w.text(1, name);
  if (typeof value === "number") {
    w.integer(3, value);
    w.integer(20, 2);
  } else if (typeof value === "string") {
    w.text(4, value);
    w.integer(20, 3);
  } else if (isGraph(value)) {
    w.message(6, () => writeGraph(w, value, []));
    w.integer(20, 5);
  } else {
    for (const item of value) w.integer(8, item);
    w.integer(20, 7);
  }
}

function writeNode(w: Writer, { op, inputs, outputs, attributes, name }: NodeProto): void {
  for (const input of inputs) w.text(1, input);
  for (const output of outputs) w.text(2, output);
  if (name) w.text(3, name);
  w.text(4, op);
  for (const [key, value] of Object.entries(attributes))
    w.message(5, () => writeAttribute(w, key, value));
}

function writeTensor(w: Writer, { name, tensor, external }: Initializer): void {
  for (const size of tensor.shape) w.integer(1, size);
  w.integer(2, DATA_TYPES[tensor.dtype] as number);
  w.text(8, name);
  if (!external) return void w.tag(9, WireType.LengthDelimited).bytes(toBytes(tensor));
  for (const [key, value] of Object.entries(external)) {
    w.message(13, () => {
      w.text(1, key);
      w.text(2, String(value));
    });
  }
  w.integer(14, 1);
}

function writeGraph(w: Writer, graph: GraphProto, initializers: readonly Initializer[]): void {
  for (const node of graph.nodes) w.message(1, () => writeNode(w, node));
  w.text(2, graph.name);
  for (const initializer of initializers) w.message(5, () => writeTensor(w, initializer));
  for (const input of graph.inputs) w.message(11, () => writeValueInfo(w, input));
  for (const output of graph.outputs) w.message(12, () => writeValueInfo(w, output));
}

export function encodeModel(graph: GraphProto, initializers: readonly Initializer[]): Uint8Array {
  const w = new Writer();
  const { opset, format } = hasBitCast(graph) ? WITH_BIT_CAST : USUAL;
  w.integer(1, format);
  w.text(2, "Refinery");
  w.message(7, () => writeGraph(w, graph, initializers));
  w.message(8, () => {
    w.text(1, "");
    w.integer(2, opset);
  });
  return w.finish();
}
