// The routes of one runtime, apart from how requests arrive.
import { randomUUID } from "node:crypto";
import type { Progress } from "@refinery/engines";
import { byteSize } from "@refinery/ir";
import { LRUCache } from "lru-cache";
import * as v from "valibot";
import { BridgeError } from "../protocol/error.ts";
import type { FrameReader } from "../protocol/frames.ts";
import type { Ran, RuntimeName, Signature } from "../protocol/messages.ts";
import { type Parsed, REQUESTS, type Results, type Route } from "../protocol/requests.ts";
import type { Answer } from "./answer.ts";
import type { Loaded } from "./holdings.ts";
import { install, isInstalled } from "./install.ts";
import { explainFailure } from "./failures.ts";
import { checkMemory, memoryOf, peakOf } from "./memory.ts";
import { runtimeText } from "./runtime-text.ts";
import { admit, admitModule, devicesNamed, type Program, programId } from "./program.ts";
import { listFaults } from "./schema-faults.ts";
import { BOUNDS, type RuntimeSettings } from "./settings.ts";
import type { Payload } from "./streams.ts";
import { Supervisor, type Task } from "./supervisor.ts";
import type { WorkerGroup } from "./worker-group.ts";

/** A payload up to this is read before its turn, so that a slow client does not hold the worker. */
const PREFETCH_BYTES = 2 ** 20;

interface Call<R extends Route> extends Task {
  readonly request: Parsed<R>;
  readonly payload: Payload;
  progress(progress: Progress): void;
  send(result: Results[R], payload?: Payload): Promise<void>;
}

export function isRoute(name: string): name is Route {
  return Object.hasOwn(REQUESTS, name);
}

export class Service {
  readonly #runtime: RuntimeName;
  readonly #settings: RuntimeSettings;
  readonly #supervisor: Supervisor;
  readonly #programs = new LRUCache<string, Program>({
    max: BOUNDS.executables,
    maxSize: 4 * BOUNDS.moduleBytes,
    sizeCalculation: (program) => program.text.length,
  });
  readonly #closing = new AbortController();
  readonly #watchers = new Set<Call<"setup">>();
  #installing: Promise<void> | undefined;

  constructor(runtime: RuntimeName, settings: RuntimeSettings) {
    this.#runtime = runtime;
    this.#settings = settings;
    this.#supervisor = new Supervisor(runtime, settings);
  }

  isInstalled(): Promise<boolean> {
    return isInstalled(this.#runtime, this.#settings);
  }

  get pids(): readonly number[] {
    return this.#supervisor.group?.pids ?? [];
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled([this.#supervisor.close(), this.#installing]);
  }

  async handle<R extends Route>(
    route: R,
    body: FrameReader,
    answer: Answer,
    signal: AbortSignal,
  ): Promise<void> {
    const { header, payloadBytes: length } = await body.head();
    const parsed = v.safeParse(REQUESTS[route], header, { abortEarly: true });
    if (!parsed.success) {
      const faults = listFaults(parsed.issues).slice(0, 1000);
      throw new BridgeError("bad-request", `That is not a ${route} request:\n${faults}`);
    }
    const limit =
      route === "compile" || route === "build" ? BOUNDS.moduleBytes : BOUNDS.requestBytes;
    if (length > limit) {
      const message = `A ${route} request may carry at most ${Math.round(limit / 2 ** 30)} GiB.`;
      throw new BridgeError("too-large", message);
    }
    const chunks = length <= PREFETCH_BYTES ? [await body.bytes(length)] : body.chunks(length);
    return this.#routes[route]({
      request: parsed.output,
      payload: { length, chunks },
      signal,
      stage: (stage) => answer.stage(stage),
      progress: (progress) => answer.progress(progress),
      send: (result, payload) => answer.send(result, payload),
    });
  }

  readonly #routes: { readonly [R in Route]: (call: Call<R>) => Promise<void> } = {
    devices: async (call) => call.send(await this.#supervisor.info(call)),

    setup: async (call) => {
      // It goes on when a page reloads, and a second caller watches the same one.
      this.#watchers.add(call);
      const report = (progress: Progress): void =>
        this.#watchers.forEach((watcher) => watcher.progress(progress));
      this.#installing ??= install(this.#runtime, this.#settings, report, this.#closing.signal);
      try {
        await this.#installing;
      } finally {
        this.#installing = undefined;
        this.#watchers.delete(call);
      }
      return call.send(await this.#supervisor.info(call));
    },

    compile: (call) =>
      this.#supervisor.run(call, async (group, info) => {
        call.stage("Checking the module");
        const source = await gather(call.payload);
        const id = programId(call.request, source);
        const program =
          this.#programs.get(id) ?? admit(id, call.request, source, this.#runtime, info);
        const cached = group.holdings.executables.has(id);
        const loaded = await load(group, program, call);
        this.#programs.set(id, program);
        return call.send({ executable: id, cached, ...loaded });
      }),

    build: (call) =>
      this.#supervisor.run(call, async (group) => {
        if (this.#runtime !== "iree") {
          throw new BridgeError("refused", "Only IREE compiles for a device that is not here.");
        }
        call.stage("Compiling");
        const { platform, iree } = call.request;
        const target = { runtime: this.#runtime, platform, kernels: [], iree };
        const module = admitModule(call.request, await gather(call.payload), target);
        const reply = await group
          .request<Results["build"]>("build", { platform, iree }, runtimeText(module, target))
          .catch(explainFailure);
        return call.send(reply.result, reply.payload);
      }),

    run: (call) => {
      const arrival = performance.now();
      const program = this.#program(call.request.executable);
      return this.#supervisor.run(call, (group) => run(group, program, call, arrival));
    },

    upload: (call) =>
      this.#supervisor.run(call, async (group, { devices }) => {
        const { device, ...signature } = call.request;
        const chosen = devicesNamed([device], devices);
        checkLength([signature], call.payload);
        checkMemory("This tensor", call.payload.length, chosen);
        group.holdings.shrinkTo(memoryOf(chosen) - call.payload.length);
        const buffer = randomUUID();
        call.stage("Sending the tensor");
        await group.request("upload", { ...call.request, buffer }, call.payload);
        group.holdings.add(buffer, signature, call.payload.length);
        if (call.signal.aborted) group.holdings.release(buffer);
        return call.send({ buffer });
      }),

    read: (call) =>
      this.#supervisor.run(call, async (group) => {
        const signature = group.holdings.buffer(call.request.buffer);
        return call.send(signature, (await group.request("read", call.request)).payload);
      }),

    release: (call) => {
      for (const buffer of call.request.buffers) this.#supervisor.group?.holdings.release(buffer);
      this.#supervisor.flush();
      return call.send({});
    },

    artifact: (call) => {
      const program = this.#program(call.request.executable);
      return this.#supervisor.run(call, async (group) => {
        await load(group, program, call);
        const reply = await group.request<Results["artifact"]>("artifact", call.request);
        return call.send(reply.result, reply.payload);
      });
    },
  };

  #program(id: string): Program {
    const program = this.#programs.get(id);
    if (program) return program;
    throw new BridgeError("unknown-executable", "That executable is not known. Compile it again.");
  }
}

async function load(group: WorkerGroup, program: Program, task: Task): Promise<Loaded> {
  const { executables } = group.holdings;
  const { id, text, devices, ...signature } = program;
  let loaded = executables.get(id);
  if (!loaded) {
    task.stage("Compiling");
    const request = { executable: id, devices: devices.map((device) => device.id), ...signature };
    loaded = (await group.request<Loaded>("compile", request, text).catch(explainFailure)).result;
    executables.set(id, loaded);
  }
  checkMemory("This run", peakOf(loaded.insight, devices), devices);
  return loaded;
}

async function run(
  group: WorkerGroup,
  program: Program,
  call: Call<"run">,
  arrival: number,
): Promise<void> {
  const { holdings } = group;
  const { executable, inputs, results: mode, repeat } = call.request;
  const signatures = inputs.map((x) => ("buffer" in x ? holdings.buffer(x.buffer) : x));
  checkArguments(signatures, program.arguments);
  const sent = signatures.filter((_, i) => !("buffer" in inputs[i]));
  checkLength(sent, call.payload);

  const { insight } = await load(group, program, call);
  // The peak counts every argument, and so do the holdings for those that are already there.
  const held = Number(bytesOf(signatures)) - call.payload.length;
  const needed = new Set(inputs.flatMap((x) => ("buffer" in x ? [x.buffer] : [])));
  holdings.shrinkTo(memoryOf(program.devices) - peakOf(insight, program.devices) + held, needed);

  call.stage("Running");
  const waitMs = performance.now() - arrival;
  const keep = mode === "keep" ? program.results.map(() => randomUUID()) : [];
  const request = { executable, inputs, repeat, keep, send: mode === "send" };
  const { result, payload } = await group
    .request<Pick<Ran, "runsMs" | "transferMs">>("run", request, call.payload)
    .catch(explainFailure);
  keep.forEach((id, i) => {
    holdings.add(id, program.results[i], Number(bytesOf([program.results[i]])));
    if (call.signal.aborted) holdings.release(id);
  });
  const results = program.results.map((signature, i) => ({ ...signature, buffer: keep[i] }));
  return call.send({ results, runMs: result.runsMs.at(-1)!, waitMs, ...result }, payload);
}

function bytesOf(signatures: readonly Signature[]): bigint {
  return signatures.reduce((sum, { dtype, shape }) => sum + byteSize(dtype, shape), 0n);
}

function format({ dtype, shape }: Signature): string {
  return `${dtype}[${shape.join(", ")}]`;
}

/** XLA reinterprets any argument that has the right number of bytes. */
function checkArguments(given: readonly Signature[], wanted: readonly Signature[]): void {
  if (given.length !== wanted.length) {
    const message = `The module takes ${wanted.length} arguments, but was given ${given.length}.`;
    throw new BridgeError("refused", message);
  }
  given.forEach((signature, i) => {
    if (format(signature) === format(wanted[i])) return;
    const message = `Argument ${i} must be ${format(wanted[i])}, but is ${format(signature)}.`;
    throw new BridgeError("refused", message);
  });
}

function checkLength(signatures: readonly Signature[], payload: Payload): void {
  const wanted = bytesOf(signatures);
  if (wanted === BigInt(payload.length)) return;
  const message = `The tensors take ${wanted} bytes, but the payload has ${payload.length}.`;
  throw new BridgeError("bad-request", message);
}

async function gather({ length, chunks }: Payload): Promise<Uint8Array> {
  const whole = new Uint8Array(length);
  let offset = 0;
  for await (const chunk of chunks) {
    whole.set(chunk, offset);
    offset += chunk.length;
  }
  return whole;
}
