export { type Host, openEngine } from "./open-engine.ts";

interface EngineFacts {
  readonly label: string;
  readonly detail: string;
  /** Whether it runs in a worker process, through the bridge. */
  readonly native?: true;
}

/** Every engine. open-engine.ts says how to make each. */
export const ENGINES = {
  wasm: { label: "Browser", detail: "Compiles to WebAssembly. Fast, in true f64." },
  interpreter: {
    label: "Browser, interpreter",
    detail: "The reference: slower, and runs every op.",
  },
  onnx: {
    label: "Browser, ONNX Runtime",
    detail: "Matrix products in f32 on WebGPU, if the browser has it, and the rest on wasm.",
  },
  "onnx-f32": {
    label: "Browser, ONNX Runtime in f32",
    detail:
      "Rounds an f64 model to f32, so that WebGPU can take its products, and shows the error.",
  },
  xla: { label: "XLA", detail: "JAX's compiler, for CUDA and ROCm GPUs and CPUs.", native: true },
  iree: { label: "IREE", detail: "For Vulkan and Metal too.", native: true },
} as const satisfies Record<string, EngineFacts>;

export type EngineName = keyof typeof ENGINES;
export type NativeEngineName = {
  [Name in EngineName]: (typeof ENGINES)[Name] extends { native: true } ? Name : never;
}[EngineName];
export type LocalEngineName = Exclude<EngineName, NativeEngineName>;

export const DEFAULT_ENGINE = "wasm" satisfies EngineName;
export const ENGINE_NAMES = Object.keys(ENGINES) as EngineName[];

export function isNative(name: EngineName): name is NativeEngineName {
  return "native" in ENGINES[name];
}

export const LOCAL_ENGINES: readonly LocalEngineName[] = ENGINE_NAMES.filter(
  (name) => !isNative(name),
);
