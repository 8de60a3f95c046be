import { MATH } from "../expr/host.ts";

/** `run`, and the kernels that take a range of trips, by the number of their request. */
export interface Exports {
  run(): number;
  readonly [request: number]: (from: number, to: number) => void;
}

/** `share` runs a kernel for a routine. A helper thread is never asked to. */
export async function instantiate(
  module: WebAssembly.Module,
  memory: WebAssembly.Memory,
  share: (trips: number, kernel: number) => void = () => {},
): Promise<Exports> {
  const { exports } = await WebAssembly.instantiate(module, {
    host: { memory, share },
    math: MATH,
  });
  return exports as unknown as Exports;
}
