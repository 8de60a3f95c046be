// What the bridge adds to direct JAX. See docs/reference/performance.md.
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { analyze, generateInputs, readText, refine } from "@refinery/ir";
import { type BridgeEngine, connectBridge } from "@refinery/runtime-bridge/client";
import { fromStorage, fromValues, type Tensor, writeNpz } from "@refinery/tensor";
import { median, python, type Row } from "../measure.ts";

const NBODY = "fixtures/models/nbody";

/** Starts a server and gives the first address that it prints. */
export async function launch(...args: string[]): Promise<{ child: ChildProcess; address: URL }> {
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  for await (const line of createInterface(child.stdout)) {
    const [link] = /http:\/\/\S+/.exec(line) ?? [];
    if (link) return { child, address: new URL(link) };
  }
  throw new Error(`${args.join(" ")} printed no address`);
}

async function elapsed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function medianOf(rounds: number, work: () => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  for (let i = 0; i <= rounds; i++) times.push(await elapsed(work));
  return median(times.slice(1));
}

export function nbody(
  n: number,
  steps: number,
): { module: ReturnType<typeof refine>["module"]; inputs: Tensor[] } {
  const analysis = analyze(readText(readFileSync(`${NBODY}/model.mlir`, "utf8")).module);
  const inputs = generateInputs(analysis, { n }, 1).map((input, i) =>
    analysis.arguments[i].name === "steps" ? fromValues("i32", [], [steps]) : input,
  );
  return { module: refine(analysis, { n }).module, inputs };
}

function direct(inputs: readonly Tensor[], platform: string): number {
  const folder = mkdtempSync(join(tmpdir(), "refinery-bench-"));
  try {
    const file = join(folder, "inputs.npz");
    writeFileSync(file, writeNpz(new Map(inputs.map((tensor, i) => [`arg${i}`, tensor]))));
    const args = [
      join(import.meta.dirname, "direct.py"),
      `${NBODY}/model.jaxexport`,
      file,
      platform,
      "7",
    ];
    return median(JSON.parse(execFileSync(python(), args, { encoding: "utf8" })) as number[]);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

async function longRun(engine: BridgeEngine): Promise<Row> {
  const { module, inputs } = nbody(engine.platform === "cpu" ? 1024 : 32_768, 20);
  const executable = await engine.compile(module);
  const residents = await Promise.all(inputs.map((input) => engine.upload(input)));
  const run = async (): Promise<void> =>
    (await executable.runResident(residents)).results.forEach((result) => result.dispose());
  // In turns, so that a machine whose speed drifts treats both alike.
  const [ours, theirs]: number[][] = [[], []];
  for (let turn = 0; turn < 3; turn++) {
    ours.push(await medianOf(7, run));
    theirs.push(direct(inputs, engine.platform));
  }
  return [
    "A long warm run on resident inputs, beside direct JAX (ms)",
    median(ours),
    median(theirs),
    1.05,
  ];
}

function negation(length: number): ReturnType<typeof readText>["module"] {
  const type = `tensor<${length}xf64>`;
  return readText(
    `func.func @main(%x: ${type}) -> ${type} {\n%0 = stablehlo.negate %x : ${type}\nreturn %0 : ${type}\n}`,
  ).module;
}

async function plainEcho(bytes: Uint8Array<ArrayBuffer>): Promise<number> {
  const { child, address } = await launch("--import", "tsx", join(import.meta.dirname, "echo.ts"));
  const echo = async (): Promise<void> => {
    const response = await fetch(address, {
      method: "POST",
      body: new Blob([bytes]),
      redirect: "error",
      window: null,
    });
    const received = new Uint8Array(bytes.length);
    let at = 0;
    for await (const piece of response.body ?? [])
      received.set(piece, (at += piece.length) - piece.length);
  };
  return medianOf(3, echo).finally(() => child.kill());
}

export async function bridgeRows(device: string): Promise<Row[]> {
  const { child, address } = await launch(
    "dist/cli/refinery.js",
    "serve",
    "--port",
    "0",
    "--no-open",
  );
  try {
    const bridge = connectBridge({
      url: address.origin,
      token: address.hash.replace("#token=", ""),
    });
    const engine = await bridge.engine({ device });
    const rows = [await longRun(engine)];

    const [tiny, few] = [await engine.compile(negation(4)), [fromValues("f64", [4], [1, 2, 3, 4])]];
    const [runs, requests]: number[][] = [[], []];
    for (let i = 0; i < 3000; i++) {
      runs.push(await elapsed(() => tiny.run(few)));
      requests.push(await elapsed(() => bridge.status()));
    }
    rows.push(["A tiny warm run, beside an empty request (ms)", median(runs), median(requests), 3]);

    const data = new Float64Array(125_000_000).fill(1);
    const large = await engine.compile(negation(data.length));
    const ours = await medianOf(3, () => large.run([fromStorage("f64", [data.length], data)]));
    rows.push([
      "1 GB in and out, beside plain loopback HTTP (ms)",
      ours,
      await plainEcho(new Uint8Array(data.buffer)),
      2,
    ]);
    // Only Linux tells one process of another's greatest size.
    if (process.platform !== "linux") return rows;
    const kilobytes = Number(
      /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1],
    );
    return [
      ...rows,
      ["The bridge's greatest memory, beside the limit (MB)", kilobytes / 1e3, 300, 1],
    ];
  } finally {
    child.kill();
  }
}
