// What is measured, in Node and in a browser's worker alike.
import type { Engine, Executable } from "@refinery/engines";
import { createInterpreter } from "@refinery/engines/interpreter";
import { createOnnxEngine } from "@refinery/engines/onnx";
import { createWasmEngine, type WasmOptions } from "@refinery/engines/wasm";
import { analyze, type Module, readModel, refine, sizesFromInputs } from "@refinery/ir";
import { compareTensors, fromStorage, readArrays, statistics, type Tensor } from "@refinery/tensor";
import * as ort from "onnxruntime-web";
import { BATCH, onnxMlp, stablehloMlp, values, WIDTHS } from "./mlp.ts";
import { multiplyAdds } from "./peak.ts";

export interface Surroundings {
  /** A model by its name, or a file that the benchmark wrote. */
  read(name: string): Promise<Uint8Array>;
  readonly spawn: NonNullable<WasmOptions["threads"]>["spawn"];
}

function refined(source: string | Uint8Array, inputs: readonly Tensor[]): Module {
  const bytes = typeof source === "string" ? new TextEncoder().encode(source) : source;
  const analysis = analyze(readModel([{ name: "model", bytes }]).module);
  const { sizes } = sizesFromInputs(analysis, inputs);
  return refine(analysis, sizes, { platform: "cpu" }).module;
}

/** A wrong answer has no time worth reporting. */
function verify(actual: Tensor, expected: Tensor): void {
  const rtol = expected.dtype === "f32" ? 1e-4 : 1e-6;
  const { min, max } = statistics(expected);
  const atol = rtol * (Math.max(-min, max) || 0);
  const { message } = compareTensors(actual, expected, { rtol, atol });
  if (message) throw new Error(`wrong result: ${message}`);
}

async function best(runs: number, work: () => Promise<unknown>): Promise<number> {
  let least = Infinity;
  for (let run = 0; run < runs; run++) {
    const started = performance.now();
    await work();
    least = Math.min(least, performance.now() - started);
  }
  return least;
}

export class Subject {
  readonly #around: Surroundings;
  #engines: Engine[] = [];
  #executables: Executable[] = [];
  #inputs: Tensor[] = [];
  #module: Module | undefined;

  constructor(around: Surroundings) {
    this.#around = around;
  }

  /** Compiles for one thread, and for each further count. Times the first, with its first run. */
  async load(model: string, threads = 1) {
    await this.close();
    const arrays = async (file: string) => [
      ...readArrays(file, await this.#around.read(file)).values(),
    ];
    this.#inputs = await arrays("inputs.npz");
    const module = refined(await this.#around.read(model), this.#inputs);
    this.#module = module;
    const times: number[] = [];
    for (let count = 1; count <= threads; count++) {
      const engine = createWasmEngine({ threads: { count, spawn: this.#around.spawn } });
      const started = performance.now();
      const executable = await engine.compile(module);
      const { results } = await executable.run(this.#inputs);
      times.push(performance.now() - started);
      (await arrays("expected.npz")).forEach((expected, i) => verify(results[i], expected));
      this.#engines.push(engine);
      this.#executables.push(executable);
    }
    const [{ notes, peakBytes }] = this.#executables;
    return { firstMs: times[0], interpreted: notes.length, peakBytes: peakBytes! };
  }

  /** The best of some runs, in milliseconds. Results stay resident, as XLA's do. */
  time(runs: number, threads = 1): Promise<number> {
    return best(runs, async () => {
      const { results } = await this.#executables[threads - 1].runResident(this.#inputs);
      for (const result of results) result.dispose();
    });
  }

  /** The better of two runs of the loaded model on the onnx engine, on one thread. */
  async onnx(): Promise<number> {
    ort.env.wasm.numThreads = 1;
    const executable = await createOnnxEngine({ load: async () => ort }).compile(this.#module!);
    let results: readonly Tensor[] = [];
    const time = await best(2, async () => ({ results } = await executable.run(this.#inputs)));
    executable.dispose();
    const expected = readArrays("expected.npz", await this.#around.read("expected.npz"));
    [...expected.values()].forEach((tensor, i) => verify(results[i], tensor));
    return time;
  }

  /** The best times of this engine and of onnxruntime-web, each on one thread. */
  async mlp(rounds: number): Promise<[number, number]> {
    const shape = [BATCH, WIDTHS[0]];
    const features = values(BATCH * WIDTHS[0], 1);
    const inputs = [fromStorage("f32", shape, features)];
    const executable = await createWasmEngine().compile(refined(stablehloMlp(), inputs));
    ort.env.wasm.numThreads = 1;
    const session = await ort.InferenceSession.create(onnxMlp(), { executionProviders: ["wasm"] });
    const ours = () => executable.run(inputs);
    const theirs = () => session.run({ x0: new ort.Tensor("float32", features, shape) });
    const [actual] = (await ours()).results;
    verify(actual, { ...actual, data: (await theirs()).y.data as Float32Array });
    const times: [number, number] = [Infinity, Infinity];
    for (let round = 0; round < rounds; round++) {
      for (const [i, work] of [ours, theirs].entries())
        times[i] = Math.min(times[i], await best(3, work));
    }
    await session.release();
    return times;
  }

  /** The time to read, compile and run a module of 7 numbers, as a multiple of the interpreter's. */
  async long(file: string): Promise<number> {
    const bytes = await this.#around.read(file);
    const inputs = [fromStorage("f64", [7], Float64Array.from(values(7, 1)))];
    const results: Tensor[] = [];
    const times: number[] = [];
    for (const create of [createWasmEngine, createInterpreter]) {
      const time = await best(2, async () => {
        const executable = await create().compile(refined(bytes, inputs));
        results.push(...(await executable.run(inputs)).results);
      });
      times.push(time);
    }
    verify(results[0], results.at(-1)!);
    return times[0] / times[1];
  }

  /** Billions of multiply-adds a second: the most that WebAssembly can do, and a matrix product's. */
  async peak(rounds: number): Promise<[number, number]> {
    const [n, type] = [400, "tensor<400x400xf64>"];
    const inputs = [fromStorage("f64", [n, n], Float64Array.from(values(n * n, 1)))];
    const text = `func.func @main(%a: ${type}) -> ${type} {
      %0 = stablehlo.dot_general %a, %a, contracting_dims = [1] x [0] : (${type}, ${type}) -> ${type}
      return %0 : ${type}
    }`;
    const executable = await createWasmEngine().compile(refined(text, inputs));
    const rate = async (work: () => Promise<unknown>) =>
      n ** 3 / (1e6 * (await best(8 * rounds, work)));
    const spin = multiplyAdds(n ** 3);
    return [await rate(async () => spin()), await rate(() => executable.run(inputs))];
  }

  async close(): Promise<void> {
    for (const executable of this.#executables.splice(0)) executable.dispose();
    for (const engine of this.#engines.splice(0)) await engine.dispose();
  }
}
