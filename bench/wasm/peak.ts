import { WasmModule } from "../../packages/engines/src/wasm/binary/module.ts";
import { hasRelaxedSimd } from "../../packages/engines/src/wasm/binary/relaxed.ts";

/** Enough independent sums to keep every arithmetic unit busy. */
const SUMS = 12;

/** A function that does `count` multiply-adds of f64, all in registers. */
export function multiplyAdds(count: number): () => unknown {
  const module = new WasmModule([], hasRelaxedSimd());
  const fn = module.function([], ["f64"]);
  const { code } = fn;
  fn.exportName = "spin";
  const [trip, factor] = [fn.local("i32"), fn.local("v128")];
  const sums = Array.from({ length: SUMS }, () => fn.local("v128"));
  code.vector("f64", [0.5]).set(factor);
  sums.forEach((sum, i) => code.vector("f64", [i]).set(sum));
  code.open("loop");
  for (const sum of sums) {
    code.get(sum).get(factor);
    if (module.relaxed) code.get(factor).op("f64x2.relaxed_madd").set(sum);
    else code.op("f64x2.mul").get(factor).op("f64x2.add").set(sum);
  }
  code.get(trip).i32(1).op("i32.add").tee(trip);
  code
    .i32(count / (2 * SUMS))
    .op("i32.lt_s")
    .with("br_if", 0)
    .end()
    .get(factor);
  for (const sum of sums) code.get(sum).op("f64x2.add");
  code.with("f64x2.extract_lane", 0);
  const compiled = new WebAssembly.Module(module.encode({ pages: 0, shared: false }));
  const host = { memory: new WebAssembly.Memory({ initial: 0, maximum: 0 }) };
  return new WebAssembly.Instance(compiled, { host }).exports.spin as () => unknown;
}
