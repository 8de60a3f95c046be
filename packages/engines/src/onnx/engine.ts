import {
  analyze,
  type Diagnostic,
  DiagnosticError,
  error,
  lower,
  type Module,
  staticTensor,
  throwOnErrors,
  walk,
  withPrecision,
} from "@refinery/ir";
import { compareTensors, copy, type DType, DTYPES, formatBytes, fromBytes, fromValues, InputError, isComplex, realPart, statistics, type Tensor, toBytes, contiguous } from "@refinery/tensor";
import type * as Ort from "onnxruntime-web";
import { type Engine, type Executable, isResident, type Resident, type TaskOptions } from "../engine.ts";
import { checkInputs } from "../interpreter/engine.ts";
import { encode, type Translated, translateModel } from "./export.ts";

export type Backend = "webgpu" | "wasm";

export interface OnnxOptions {
  /** Loads onnxruntime-web, built for that backend. Called no sooner than the first compilation. */
  readonly load: (backend: Backend) => Promise<typeof Ort>;
  /** Whether there is a WebGPU adapter to use. */
  readonly hasWebGpu?: (() => Promise<boolean>) | undefined;
  /** Computes f64 models in f32, which WebGPU has. A first run measures the error that this causes. */
  readonly useF32?: boolean | undefined;
}
