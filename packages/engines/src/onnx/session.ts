import {
  contiguous,
  fromBytes,
  InputError,
  isComplex,
  realPart,
  type DType,
  type Tensor,
} from "@refinery/tensor";
import type * as Ort from "onnxruntime-web";
import { encode, type Translated } from "./export.ts";
import { carrierOf } from "./site.ts";

export type Backend = "webgpu" | "wasm";
export type Runtime = Pick<typeof Ort, "InferenceSession" | "Tensor">;

export interface Session {
  run(inputs: readonly Tensor[]): Promise<Tensor[]>;
  dispose(): void;
}

const DATA_NAME = "weights";

const TYPE_NAMES: Readonly<Partial<Record<DType, Ort.Tensor.Type>>> = {
  i1: "bool",
  i8: "int8",
  i16: "int16",
  i32: "int32",
  i64: "int64",
  ui8: "uint8",
  ui16: "uint16",
  ui32: "uint32",
  ui64: "uint64",
  f32: "float32",
  f64: "float64",
};

function explained(fault: unknown): never {
  const said = fault instanceof Error ? fault.message : String(fault);
  const cause = /alloc|memory|overflow/i.test(said)
    ? "ran out of its 4 GB of memory"
    : `failed: ${said}`;
  throw new InputError(`onnxruntime-web ${cause}. Use the wasm engine, or XLA through the bridge.`);
}

function onWebGpu(onCpu: readonly string[]): Ort.InferenceSession.SessionOptions {
  return {
    executionProviders: [{ name: "webgpu", forceCpuNodeNames: onCpu }],
    // The nodes that an optimisation makes have new names, and so would go to WebGPU.
    graphOptimizationLevel: "disabled",
  };
}

/**
 * A translated model, loaded into onnxruntime-web. `resultTypes` are those of the module.
 * With `onCpu`, the nodes that it does not name go to WebGPU.
 */
export async function openSession(
  ort: Runtime,
  translated: Translated,
  resultTypes: readonly DType[],
  onCpu?: readonly string[],
): Promise<Session> {
  const { model, data } = encode(translated, DATA_NAME);
  const session = await ort.InferenceSession.create(model, {
    ...(onCpu ? onWebGpu(onCpu) : { executionProviders: ["wasm"] }),
    externalData: data ? [{ path: DATA_NAME, data }] : [],
    logSeverityLevel: 4,
  }).catch(explained);
  const { inputs: ports, outputs } = translated.graph;

  function feed(tensor: Tensor): Ort.Tensor {
    const { dtype, shape, data: values } = contiguous(tensor);
    const type = TYPE_NAMES[carrierOf(dtype)] as Ort.Tensor.Type;
    return new ort.Tensor(
      type,
      values as Ort.Tensor.DataType,
      isComplex(dtype) ? [...shape, 2] : shape,
    );
  }

  function take({ data: values, dims }: Ort.Tensor, dtype: DType): Tensor {
    const { buffer, byteOffset, byteLength } = values as Uint8Array;
    const bytes = new Uint8Array(buffer, byteOffset, byteLength).slice();
    const shape = isComplex(dtype) ? dims.slice(0, -1) : dims;
    const isCarried = carrierOf(dtype) !== realPart(dtype);
    return { ...fromBytes(isCarried ? "f32" : dtype, shape, bytes), dtype };
  }

  return {
    async run(inputs) {
      const feeds = Object.fromEntries(ports.map(({ name }, i) => [name, feed(inputs[i])]));
      const made = outputs.length === 0 ? {} : await session.run(feeds).catch(explained);
      return outputs.map(({ name }, i) => take(made[name], resultTypes[i]));
    },
    dispose: () => void session.release(),
  };
}
