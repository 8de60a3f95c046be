import { MATH } from "../expr/host.ts";

/** `run`, and the kernels that take a range of trips, by the number of their request. */
export interface Exports {
  run(): number;
  readonly [request: number]: (from: number, to: number) => void;
}

export async function instantiate(
  module: WebAssembly.Module,
  memory: WebAssembly.Memory,
): Promise<Exports> {
  const { exports } = await WebAssembly.instantiate(module, { host: { memory }, math: MATH });
  return exports as unknown as Exports;
}
