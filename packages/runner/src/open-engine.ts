import type { Engine } from "@refinery/engines";
import type { WasmOptions } from "@refinery/engines/wasm";
import type { LocalEngineName } from "./engines.ts";

/** What differs between a tab and Node. */
export interface Host extends WasmOptions {
  /** Each bundler finds onnxruntime's files in its own way. */
  onnx(useF32: boolean): Promise<Engine>;
}

/** An engine that runs in this process. Each is imported when it is chosen. */
export async function openEngine(name: LocalEngineName, host: Host): Promise<Engine> {
  switch (name) {
    case "wasm":
      return (await import("@refinery/engines/wasm")).createWasmEngine(host);
    case "interpreter":
      return (await import("@refinery/engines/interpreter")).createInterpreter(host);
    case "onnx":
    case "onnx-f32":
      return host.onnx(name === "onnx-f32");
  }
}
