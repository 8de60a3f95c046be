// Measures the wasm engine against XLA and onnxruntime-web, in Node and Chromium. docs/reference/performance.md
// has the method. Usage: tsx bench/wasm/run.ts [SECTION…] [--only REGEX] [--no-browser]
import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import {
  ARITHMETIC,
  chain,
  COSINE_AND_TANH,
  doubling,
} from "../../packages/engines/test/wasm/long-modules.ts";
import "../../packages/engines/test/wasm/relaxed.ts";
import { spawnHelper } from "../../packages/engines/test/wasm/threads.ts";
import { developmentPython } from "../../scripts/tools.ts";
import { timed } from "../measure.ts";
import { inChromium, type Measured } from "./browser.ts";
import { Subject } from "./subject.ts";

type Dims = Record<string, number>;

const SHARED = resolve("../shared");
const ROUNDS = 7;
const WORKLOADS = ["nbody", "heat2d", "lennard_jones", "lorenz", "ising", "schrodinger"];
const THREADED: Record<string, Dims> = { nbody: { n: 2048 }, heat2d: { h: 1024, w: 1024 } };
const LIBRARIES = ["diffrax_kvaerno5", "optimistix_lm"];
const LONG = {
  "50,000 ops of arithmetic": chain(50_000, ARITHMETIC),
  "50,000 cosines and tanhs": chain(50_000, COSINE_AND_TANH),
  "Calls that double 16 times": doubling(16),
};

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { only: { type: "string", default: "" }, "no-browser": { type: "boolean" } },
});
if (!existsSync(join(SHARED, "models"))) {
  console.log("The wasm benchmark needs the corpus of models in ../shared. Skipped.");
  process.exit();
}

const LARGE: Record<string, Dims> = JSON.parse(
  readFileSync(join(SHARED, "models/large.json"), "utf8"),
).sizes;

const scratch = mkdtempSync(join(tmpdir(), "refinery-bench-"));
const python = process.env.REFINERY_PYTHON ?? (await developmentPython());
const xla = spawn(python, ["bench/wasm/xla.py", SHARED, scratch], {
  stdio: ["pipe", "pipe", "inherit"],
});
const answers = createInterface(xla.stdout)[Symbol.asyncIterator]();

async function askXla(request: { model: string; dims?: Dims } | { runs: number }): Promise<number> {
  xla.stdin.write(`${JSON.stringify(request)}\n`);
  const { value, done } = await answers.next();
  if (done) throw new Error("xla.py stopped");
  return Number(value);
}

const read = async (name: string): Promise<Uint8Array> =>
  readFileSync(name.includes(".") ? join(scratch, name) : inModel(name, "model.jaxexport"));
const inModel = (model: string, file: string): string =>
  join(SHARED, LIBRARIES.includes(model) ? "libraries" : "models", model, file);

const subjects = new Map<string, Measured>();
subjects.set(`Node ${process.versions.node}`, new Subject({ read, spawn: spawnHelper }));
if (!flags["no-browser"]) {
  const { subject, version } = await inChromium(read);
  subjects.set(`Chromium ${version.split(".")[0]}`, subject);
}

const chosen = (names: string[]): string[] => names.filter((n) => RegExp(flags.only).test(n));
const row = (...cells: string[]): void => console.log(`| ${cells.join(" | ")} |`);
const ms = (time: number): string => `${Number(time.toPrecision(3))}`;
const ratio = (value: number): string => `${value.toFixed(2)}×`;
const label = (model: string, dims: Dims = {}): string =>
  [model, ...Object.entries(dims).map((entry) => entry.join("="))].join(" ");

function heading(title: string, ...columns: string[]): void {
  console.log(`\n${title}\n`);
  row(...columns, ...subjects.keys());
  row(...[...columns, ...subjects.keys()].map(() => "---"));
}

async function each<Value>(task: (subject: Measured) => Promise<Value>): Promise<Value[]> {
  const results: Value[] = [];
  for (const subject of subjects.values()) results.push(await task(subject));
  return results;
}

/** Takes turns, so that a busy spell of the machine hits all alike, and keeps each one's best. */
async function bestOfRounds(round: () => Promise<number[]>): Promise<number[]> {
  let times = await round();
  for (let i = 1; i < ROUNDS; i++) times = (await round()).map((t, k) => Math.min(t, times[k]));
  return times;
}

/** Prints a row, and returns the ratios in it. */
async function besideXla(model: string, dims?: Dims): Promise<number[]> {
  await askXla({ model, dims });
  const [{ interpreted }] = await each((subject) => subject.load(model));
  const [theirs, ...ours] = await bestOfRounds(async () => [
    await askXla({ runs: 2 }),
    ...(await each((subject) => subject.time(2))),
  ]);
  const ratios = ours.map((time) => time / theirs);
  row(label(model, dims), `${interpreted}`, ms(theirs), ...ratios.map(ratio));
  return ratios;
}

function summarize(title: string, rows: readonly number[][]): void {
  if (rows.length === 0) return;
  const cells = rows[0].map((_, k) => {
    const ratios = rows.map((ratiosOfRow) => ratiosOfRow[k]);
    const mean = ratios.reduce((product, next) => product * next) ** (1 / ratios.length);
    return `${ratio(mean)}, worst ${ratio(Math.max(...ratios))}`;
  });
  row(`Geometric mean of ${title}`, "", "", ...cells);
}

/** The time and the most memory that `refinery run` takes. */
function command(...args: string[]): { time: number; megabytes: number } {
  const report = "process.on('exit', () => console.log('\\n' + process.resourceUsage().maxRSS))";
  const node = ["--import", `data:text/javascript,${report}`, "dist/cli/refinery.js", "run"];
  const [time, said] = timed(() =>
    execFileSync(process.execPath, [...node, ...args], { encoding: "utf8", stdio: "pipe" }),
  );
  return { time, megabytes: (1024 * Number(said.trim().split("\n").at(-1))) / 1e6 };
}

const SECTIONS: Record<string, () => Promise<void>> = {
  // First, so that no other section has compiled these modules.
  async compile() {
    heading(
      "Compiling and running once at a small size, as a share of XLA's compiling",
      "Model",
      "XLA, ms",
    );
    const models = chosen([...WORKLOADS, ...Object.keys(LARGE)].sort());
    for (const turn of [0, 1]) {
      for (const model of models) {
        const { cases } = JSON.parse(readFileSync(inModel(model, "manifest.json"), "utf8"));
        const theirs = await askXla({ model, dims: cases[turn].dims });
        const ours = await each(async (subject) => (await subject.load(model)).firstMs / theirs);
        if (turn > 0) row(model, ms(theirs), ...ours.map(ratio));
      }
    }
  },

  async models() {
    heading("Time per run as a share of XLA's", "Model", "Interpreted ops", "XLA, ms");
    const [workloads, large]: number[][][] = [[], []];
    for (const model of chosen(WORKLOADS)) workloads.push(await besideXla(model));
    for (const model of chosen(Object.keys(LARGE)))
      large.push(await besideXla(model, LARGE[model]));
    summarize("the simulations", workloads);
    summarize("the others", large);
    summarize("all", [...workloads, ...large]);
    for (const model of chosen(LIBRARIES)) await besideXla(model);
  },

  async peak() {
    heading("Multiply-adds of f64, in billions a second", "Work");
    const rates = await each((subject) => subject.peak(ROUNDS));
    row("Vector instructions alone", ...rates.map(([peak]) => ms(peak)));
    row("A product of 400 × 400 matrices", ...rates.map(([, product]) => ms(product)));
  },

  async long() {
    heading(
      "Reading, compiling and running, as a multiple of the interpreter",
      "Module",
      "The command's time",
      "Its memory",
    );
    const file = join(scratch, "long.mlir");
    for (const [title, text] of Object.entries(LONG)) {
      writeFileSync(file, text);
      const [ours, theirs] = ["wasm", "interpreter"].map((engine) =>
        command(file, "--engine", engine),
      );
      row(
        title,
        `${ratio(ours.time / theirs.time)} of ${ms(theirs.time)} ms`,
        `${ratio(ours.megabytes / theirs.megabytes)} of ${ms(theirs.megabytes)} MB`,
        ...(await each(async (subject) => ratio(await subject.long("long.mlir")))),
      );
    }
  },

  async mlp() {
    heading("Time per run as a share of onnxruntime-web's", "Model");
    const times = await each((subject) => subject.mlp(2 * ROUNDS));
    const cells = times.map(([ours, theirs]) => `${ratio(ours / theirs)} of ${ms(theirs)} ms`);
    row("f32 784-512-512-10, batch 256", ...cells);
  },

  async onnx() {
    heading("Time per run on the onnx engine, as a multiple of the wasm engine's", "Workload");
    for (const model of chosen(WORKLOADS)) {
      await askXla({ model });
      const cells = await each(async (subject) => {
        await subject.load(model);
        return ratio((await subject.onnx()) / (await subject.time(2)));
      });
      row(model, ...cells);
    }
  },

  async memory() {
    const { megabytes } = command(
      inModel("nbody", "model.mlir"),
      "--dim",
      "n=20000",
      "--set",
      "steps=1",
    );
    console.log(`\nnbody n=20000: the whole process holds at most ${ms(megabytes)} MB`);
  },

  async threads() {
    heading("Speed on two threads, as a multiple of that on one", "Model");
    for (const model of chosen(Object.keys(THREADED))) {
      await askXla({ model, dims: THREADED[model] });
      const cells = await each(async (subject) => {
        await subject.load(model, 2);
        const [one, two] = await bestOfRounds(async () => [
          await subject.time(2, 1),
          await subject.time(2, 2),
        ]);
        return `${ratio(one / two)}, from ${ms(one)} ms`;
      });
      row(label(model, THREADED[model]), ...cells);
    }
  },
};

try {
  console.log(`${cpus()[0].model}, ${cpus().length} cores`);
  for (const name of positionals.length > 0 ? positionals : Object.keys(SECTIONS))
    await SECTIONS[name]();
} finally {
  xla.stdin.end();
  await each((subject) => subject.close());
  rmSync(scratch, { recursive: true });
}
