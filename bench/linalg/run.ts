// The wasm engine's linear algebra beside XLA's, which is LAPACK. docs/reference/performance.md has the method.
import { spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setFlagsFromString } from "node:v8";
import { WasmModule } from "../../packages/engines/src/wasm/binary/module.ts";
import { hasRelaxedSimd } from "../../packages/engines/src/wasm/binary/relaxed.ts";
import { range } from "../../packages/engines/src/wasm/graph/node.ts";
import { spawnHelper } from "../../packages/engines/test/wasm/threads.ts";
import { python, type Row, table } from "../measure.ts";
import { Subject } from "../wasm/subject.ts";

const ROUNDS = 25;
const TARGET = 3.5;

/** Processor time, which other programs disturb less than they do the clock's. */
async function busyMs(work: () => unknown): Promise<number> {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1e3;
}

/** GFLOP/s of multiply-adds on vectors of two f64 that never leave their registers. */
async function peakRate(): Promise<number> {
  const [chains, trips] = [12, 1_000_000];
  const module = new WasmModule([], true);
  const fn = module.function(["i32", "f64"], ["f64"]);
  fn.exportName = "spin";
  const { code } = fn;
  const [factor, ...sums] = range(chains + 1).map(() => fn.local("v128"));
  code.get(1).op("f64x2.splat").set(factor);
  sums.forEach((sum, i) => code.vector("f64", [i]).set(sum));
  code.open("loop");
  for (const sum of sums) code.get(factor).get(factor).get(sum).op("f64x2.relaxed_madd").set(sum);
  code.get(0).i32(1).op("i32.sub").tee(0).with("br_if", 0).end().get(factor);
  for (const sum of sums) code.get(sum).op("f64x2.add");
  code.with("f64x2.extract_lane", 0);
  const memory = new WebAssembly.Memory({ initial: 0, maximum: 0 });
  const bytes = module.encode({ pages: 0, shared: false });
  const { instance } = await WebAssembly.instantiate(bytes, { host: { memory } });
  const spin = instance.exports.spin as (trips: number, factor: number) => number;
  let least = Infinity;
  for (let round = 0; round < 4 * ROUNDS; round++)
    least = Math.min(least, await busyMs(() => spin(trips, 0.5)));
  return (4 * chains * trips) / least / 1e6;
}

if (!hasRelaxedSimd()) setFlagsFromString("--experimental-wasm-relaxed-simd");
const scratch = mkdtempSync(join(tmpdir(), "refinery-bench-"));
const xla = spawn(python(), ["bench/linalg/xla.py", scratch], {
  stdio: ["pipe", "pipe", "inherit"],
});
const lines = createInterface(xla.stdout)[Symbol.asyncIterator]();
const subject = new Subject({
  read: async (name) => readFileSync(join(scratch, name)),
  spawn: spawnHelper,
});

const rows: Row[] = [];
for (let next; !(next = await lines.next()).done; xla.stdin.write("\n")) {
  await subject.load("model.mlir");
  let [ours, theirs] = [Infinity, Infinity];
  for (let round = 0; round < ROUNDS; round++) {
    ours = Math.min(ours, await busyMs(() => subject.time(1)));
    xla.stdin.write("time\n");
    theirs = Math.min(theirs, Number((await lines.next()).value));
  }
  rows.push([next.value, ours, theirs, TARGET]);
}
await subject.close();
rmSync(scratch, { recursive: true });
table("Linear algebra on one core, in ms, beside XLA", rows);
console.log(`\nThe peak of 128-bit vectors is ${(await peakRate()).toFixed(1)} GFLOP/s in f64.`);
