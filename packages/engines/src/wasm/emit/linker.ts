import type { Import, WasmModule } from "../binary/module.ts";
import { HOST_IMPORTS } from "../expr/host.ts";
import type { Linker, Node } from "../graph/node.ts";
import type { Buffer, Layout } from "../plan/memory.ts";

/** `share(trips, kernel)`. A routine cannot return in the middle to make a request, so it calls this. */
export const SHARE: Import = {
  module: "host",
  name: "share",
  parameters: ["i32", "i32"],
  results: [],
};

/** `newKernel` gives a number under which to export a function for the threads. */
export function linkerFor(
  module: WasmModule,
  buffers: ReadonlyMap<Node, Buffer>,
  layout: Layout,
  newKernel: () => number,
): Linker {
  return {
    module,
    address(code, node) {
      const { pointer, address } = buffers.get(node)!;
      if (pointer === undefined) code.i32(address);
      else code.i32(0).memory("i32.load", pointer);
    },
    word: () => layout.word(),
    share(code, kernel) {
      kernel.exportName ??= `${newKernel()}`;
      code.i32(Number(kernel.exportName)).with("call", HOST_IMPORTS.length);
    },
  };
}
