import { WasmModule } from "./module.ts";

/**
 * Whether the host has relaxed SIMD. Drafts of it gave the same codes other meanings, so a
 * multiply-add and a lane select are tried out.
 */
export function hasRelaxedSimd(): boolean {
  const module = new WasmModule([], true);
  const fn = module.function([], ["f64"]);
  fn.exportName = "probe";
  const vectors = (...values: number[]): void =>
    values.forEach((value) => fn.code.vector("f64", [value]));
  vectors(2, 3, 10);
  fn.code.op("f64x2.relaxed_madd");
  vectors(5, 100);
  fn.code.op("f64x2.relaxed_nmadd");
  vectors(0);
  fn.code.vector("i32", [-1]).op("i32x4.relaxed_laneselect").with("f64x2.extract_lane", 0);
  const bytes = module.encode({ pages: 0, shared: false });
  if (!WebAssembly.validate(bytes)) return false;
  const memory = new WebAssembly.Memory({ initial: 0, maximum: 0 });
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(bytes), { host: { memory } });
  return (exports.probe as () => number)() === 100 - 5 * (2 * 3 + 10);
}
