import { fail, type Module } from "@refinery/ir";
import { formatBytes } from "@refinery/tensor";
import type { CustomKernels } from "../custom-kernel.ts";
import { PAGE_BYTES } from "./binary/module.ts";
import { emit, type Emitted } from "./emit/control.ts";
import { Survey } from "./emit/survey.ts";
import { buildGraph } from "./build/build.ts";
import { withTranslator } from "./build/rules.ts";
import type { Node } from "./graph/node.ts";
import { type Buffer, Layout } from "./plan/memory.ts";
import { schedule } from "./plan/schedule.ts";

/** WebAssembly's addresses have 32 bits. */
export const MAX_BYTES = 2 ** 32 - PAGE_BYTES;

/** Generated code, and all that is needed to run it. */
export interface Compiled extends Omit<Emitted, "module"> {
  readonly core: Module;
  readonly module: WebAssembly.Module;
  readonly memory: { readonly pages: number; readonly shared: boolean };
  readonly layout: Layout;
  readonly buffers: ReadonlyMap<Node, Buffer>;
  readonly inputs: readonly Node[];
  readonly results: readonly Node[];
}

interface Settings {
  readonly kernels: CustomKernels;
  readonly threaded: boolean;
  readonly relaxed: boolean;
  /** In bytes. */
  readonly limit: number;
}

/** Compiles a lowered module whose sizes are all known. */
export async function compile(core: Module, settings: Settings): Promise<Compiled> {
  const { kernels, threaded, relaxed, limit } = settings;
  const { root, inputs } = await withTranslator(core, kernels, (rules) => buildGraph(core, rules));
  const { tasks, buffers } = schedule(root, inputs, (each) => new Survey(each).work);
  const layout = new Layout([...new Set(buffers.values())]);
  if (layout.bytes > limit) {
    fail(
      "out-of-memory",
      `This run needs about ${formatBytes(layout.bytes)}, and the wasm engine's limit is ${formatBytes(limit)}. ` +
        "Choose smaller sizes, or run it on the xla engine through the bridge.",
    );
  }
  const emitted = emit(tasks, buffers, layout, relaxed);
  const memory = {
    pages: Math.ceil(layout.bytes / PAGE_BYTES),
    shared: threaded && emitted.requests.some(({ kind }) => kind === "kernel"),
  };
  return {
    ...emitted,
    core,
    module: await WebAssembly.compile(emitted.module.encode(memory)),
    memory,
    layout,
    buffers,
    inputs,
    results: root.yields,
  };
}
