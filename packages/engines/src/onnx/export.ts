import { type Analysis, DiagnosticError, formatDim, type Port } from "@refinery/ir";
import {
  inlineCalls,
  isPlatformIndex,
  locateDimensions,
  readSized,
  type SizedModule,
  type SizeSource,
} from "@refinery/ir/sized";
import { InputError, isComplex, realPart, toBytes } from "@refinery/tensor";
import { Builder } from "./builder.ts";
import type { Target, Wire } from "./graph.ts";
import { encodeModel, type GraphProto, type Initializer, type ValueInfo } from "./protobuf.ts";
import { carrierOf, held, whole } from "./site.ts";
import { checkType, translate } from "./translate.ts";

export interface OnnxExport {
  readonly model: Uint8Array;
  /** The file of large weights, which must lie beside the model under the name that was given. */
  readonly data: Uint8Array | undefined;
}

export interface Translated {
  readonly graph: GraphProto;
  readonly initializers: readonly Initializer[];
}

const MAX_OPS = 500_000;
/** Weights go to external data once they have this many bytes together. */
const EXTERNAL_TOTAL = 2 ** 20;
/** Smaller tensors stay, since shape inference reads them. */
const EXTERNAL_EACH = 2 ** 10;
/** So that a reader can map each tensor into memory. */
const ALIGNMENT = 4096;
const MAX_DATA = 2 ** 31 - 1;
/** JAX knows cpu, cuda, rocm and tpu. */
const PLATFORMS = [0, 1, 2, 3];

function portInfo({ dtype, shape }: Port, name: string, target: Target): ValueInfo {
  // onnxruntime-web takes no bf16 tensors, so 16-bit floats cross as the f32 that holds them.
  const portType = target === "file" ? realPart : carrierOf;
  const sizes = shape.map((dim) => (typeof dim === "number" ? dim : formatDim(dim)));
  return { name, dtype: portType(dtype), shape: isComplex(dtype) ? [...sizes, 2] : sizes };
}

/** Reads the dimensions from the inputs, and insists that they suit the model. */
function readDimensions(g: Builder, sized: SizedModule, inputs: readonly Wire[]): void {
  const args = sized.functions[0].body.arguments.map(({ dims }, i) => ({
    shape: dims,
    contents: sized.contents.get(i),
  }));
  const read = ({ argument, kind, index }: SizeSource): Wire => {
    const input = inputs[argument];
    const list =
      kind === "axis" ? g.shapeOf(input) : g.node("Reshape", [g.cast(input, "i64"), g.ints([-1])]);
    return g.gather(list, g.size(index));
  };
  const { readings, others } = locateDimensions(args, sized.dimensions);
  for (const { name, source, factor, rest } of readings) {
    const multiple = rest === 0 ? read(source) : g.sub(read(source), g.size(rest));
    g.dimensions.set(name, factor === 1 ? multiple : g.div(multiple, factor));
  }
  for (const { left, relation, right } of sized.requirements) {
    const [a, b] = [g.size(left), g.size(right)];
    const holds =
      relation === ">=" ? g.le(b, a) : relation === "==" ? g.eq(a, b) : g.not(g.eq(a, b));
    g.insist(holds, `${formatDim(left)} ${relation} ${formatDim(right)}`);
  }
  for (const source of others)
    g.insist(
      g.eq(read(source), g.size(source.dim)),
      `${source.kind} ${source.index} of ${inputs[source.argument].name} to be ${formatDim(source.dim)}`,
    );
}

function translateFor(analysis: Analysis, platform: number, target: Target): Translated {
  const sized = readSized(analysis, platform);
  const entry = inlineCalls(sized, MAX_OPS);
  const names = new Set<string>();
  const describe = (port: Port): ValueInfo => {
    let { name } = port;
    while (names.has(name)) name += "_out";
    names.add(name);
    return portInfo(port, name, target);
  };
  const [inputs, outputs] = [analysis.arguments.map(describe), analysis.results.map(describe)];
  const g = new Builder(target, names);
  const wires = inputs.map(({ name, dtype }) => ({ name, dtype, depth: 0 }));
  readDimensions(g, sized, wires);
  const args = entry.arguments.map((value, i) => {
    checkType(value);
    const {
      type: { dtype },
      dims,
    } = value;
    const parts = isComplex(dtype)
      ? [0, 1].map((part) => g.gather(wires[i], g.size(part), dims.length))
      : [g.cast(wires[i], carrierOf(dtype))];
    return held(parts, dims);
  });
  const results = translate(g, entry, args).map((result, i) => {
    const parts = whole(g, result);
    const paired = () =>
      g.concat(
        parts.map((x) => g.reshape(x, [...x.dims, 1]).wire),
        result.dims.length,
      );
    return {
      ...outputs[i],
      wire: parts.length === 2 ? paired() : g.cast(parts[0].wire, outputs[i].dtype),
    };
  });
  return g.finish(sized.name || "main", inputs, results);
}

/** Of an export for several platforms, the first branch that ONNX can express; the CPU's if it is known. */
export function translateModel(analysis: Analysis, target: Target): Translated {
  const cpu = Math.max(analysis.options.hints?.platforms?.indexOf("cpu") ?? 0, 0);
  const hasPlatforms = analysis.entry && isPlatformIndex(analysis.entry.func, 0);
  let refusal: unknown;
  for (const platform of hasPlatforms ? new Set([cpu, ...PLATFORMS]) : [cpu]) {
    try {
      return translateFor(analysis, platform, target);
    } catch (fault) {
      if (!(fault instanceof DiagnosticError)) throw fault;
      refusal ??= fault;
    }
  }
  throw refusal;
}

export function encode({ graph, initializers }: Translated, dataName: string): OnnxExport {
  const bytesOf = ({ tensor }: Initializer) => tensor.data.byteLength;
  const large = new Set(
    initializers.filter((initializer) => bytesOf(initializer) >= EXTERNAL_EACH),
  );
  if ([...large].reduce((total, initializer) => total + bytesOf(initializer), 0) < EXTERNAL_TOTAL)
    return { model: encodeModel(graph, initializers), data: undefined };
  let end = 0;
  const placed = initializers.map((initializer): Initializer => {
    if (!large.has(initializer)) return initializer;
    const length = bytesOf(initializer);
    const step = length >= 16 * ALIGNMENT ? ALIGNMENT : 64;
    const offset = Math.ceil(end / step) * step;
    end = offset + length;
    return { ...initializer, external: { location: dataName, offset, length } };
  });
  if (end > MAX_DATA)
    throw new InputError("The weights pass the limit of 2 GiB. Export them as arguments.");
  const data = new Uint8Array(end);
  for (const { tensor, external } of placed)
    if (external) data.set(toBytes(tensor), external.offset);
  return { model: encodeModel(graph, placed), data };
}

/** An ONNX model whose placeholders are named dynamic axes. Throws a `DiagnosticError` for what ONNX cannot express. */
export function exportOnnx(analysis: Analysis, dataName: string): OnnxExport {
  return encode(translateModel(analysis, "file"), dataName);
}
