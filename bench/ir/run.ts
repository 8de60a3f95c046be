// Reading, inferring and refining a large module, beside jaxlib. See docs/reference/performance.md.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  analyze,
  checkSizes,
  costOf,
  evaluateCost,
  formatShape,
  readText,
  refine,
} from "@refinery/ir";
import { median, python, table, timed } from "../measure.ts";
import { layeredModule } from "./module.ts";

const OPS = 50_000;
const ROUNDS = 7;

function heap(): number {
  globalThis.gc?.();
  return process.memoryUsage().heapUsed;
}

function ours(text: string): { parse: number; refine: number; drag: number; bytes: number } {
  const before = heap();
  const [parse, { module }] = timed(() => readText(text));
  const [infer, analysis] = timed(() => analyze(module));
  const [specialize, refined] = timed(() => refine(analysis, { d0: 64 }));
  const bytes = heap() - before;
  const cost = costOf(analysis);
  if (!cost || refined.module.functions.length === 0) throw new Error("the module did not refine");
  // What the page does on a drag: the checks, the totals, and the shapes on one screen.
  const visible = [...(analysis.entry?.shapes.values() ?? [])].slice(0, 200);
  const sizes = { d0: 65 };
  const [drag] = timed(() => [
    checkSizes(analysis, sizes),
    evaluateCost(cost, sizes),
    visible.map((shape) => formatShape(shape, sizes)),
  ]);
  return { parse, refine: infer + specialize, drag, bytes };
}

function upstream(text: string): { parse: number; refine: number }[] {
  const folder = mkdtempSync(join(tmpdir(), "refinery-bench-"));
  try {
    writeFileSync(join(folder, "module.mlir"), text);
    const args = [
      join(import.meta.dirname, "upstream.py"),
      join(folder, "module.mlir"),
      String(ROUNDS),
    ];
    return JSON.parse(execFileSync(python(), args, { encoding: "utf8" })) as {
      parse: number;
      refine: number;
    }[];
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const [text, tenfold] = [layeredModule(OPS), layeredModule(10 * OPS)];
const theirs = upstream(text);
const small = Array.from({ length: ROUNDS }, () => ours(text));
const large = Array.from({ length: 3 }, () => ours(tenfold));
const of = <Key extends string>(rounds: readonly Record<Key, number>[], key: Key): number =>
  median(rounds.map((round) => round[key]));
const whole = (rounds: typeof small): number => of(rounds, "parse") + of(rounds, "refine");

table(`A module of ${OPS} ops`, [
  ["Parse, beside jaxlib's parser (ms)", of(small, "parse"), of(theirs, "parse"), 1.5],
  [
    "Infer and refine, beside upstream's refinement (ms)",
    of(small, "refine"),
    of(theirs, "refine"),
    1,
  ],
  [
    "A dimension changes, beside upstream's refinement (ms)",
    of(small, "drag"),
    of(theirs, "refine"),
    0.025,
  ],
  ["Ten times the ops: time (ms)", whole(large), whole(small), 12],
  ["Ten times the ops: memory (MB)", of(large, "bytes") / 1e6, of(small, "bytes") / 1e6, 12],
]);
