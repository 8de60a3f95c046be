import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { BridgeError } from "../protocol/error.ts";
import { frameHead } from "../protocol/frames.ts";
import type { RuntimeInfo, RuntimeName } from "../protocol/messages.ts";
import { Holdings } from "./holdings.ts";
import { BOUNDS, hostMemory, type RuntimeSettings } from "./settings.ts";
import { NO_PAYLOAD, type Payload } from "./streams.ts";
import { WorkerProcess, type WorkerReply } from "./worker-process.ts";

/**
 * The processes of a runtime, usually one. All get every request and the first answers for them.
 * They live and die together, and what they hold dies with them.
 */
export class WorkerGroup {
  readonly holdings = new Holdings();
  readonly ready: Promise<RuntimeInfo>;
  readonly exited: Promise<unknown>;
  readonly #processes: readonly WorkerProcess[];
  readonly #death = new AbortController();
  #midRequest = false;

  constructor(runtime: RuntimeName, python: string, settings: RuntimeSettings) {
    const peers = runtime === "xla" ? (settings.peers ?? []) : [];
    const launches = [{ python }, ...peers.map((shell) => ({ shell }))];
    this.#processes = launches.map((launch) => new WorkerProcess(launch));
    this.exited = Promise.all(
      this.#processes.map(async ({ exited }, i) => {
        const who = i === 0 ? `The worker (${python})` : `Process ${i} (${peers[i - 1]})`;
        this.kill(new BridgeError("crashed", `${who} ${await exited}.`));
      }),
    );
    this.ready = this.#start(runtime, settings);
    // Whoever needs the group awaits it again.
    this.ready.catch(() => {});
  }

  /** Aborts, with the cause, when the group is gone. */
  get death(): AbortSignal {
    return this.#death.signal;
  }

  /** Whether the pipes hold part of a request or of its reply. */
  get midRequest(): boolean {
    return this.#midRequest;
  }

  get pids(): number[] {
    return this.#processes.flatMap(({ pid }) => pid ?? []);
  }

  /** An idle group does not keep Node from ending. */
  setBusy(busy: boolean): void {
    if (this.death.aborted) return;
    for (const worker of this.#processes) worker.setAwaited(busy);
  }

  kill(cause: BridgeError): void {
    if (this.death.aborted) return;
    this.#death.abort(cause);
    for (const worker of this.#processes) worker.kill();
  }

  /** The reply's payload must be read to its end before the next request. */
  async request<Result>(
    op: string,
    fields: object,
    payload: Payload = NO_PAYLOAD,
  ): Promise<WorkerReply<Result>> {
    this.#midRequest = true;
    const head = frameHead({ ...fields, op, forget: this.holdings.takeDropped() }, payload.length);
    for (const worker of this.#processes) worker.batch();
    await this.#broadcast(head);
    for await (const chunk of payload.chunks) await this.#broadcast(chunk);
    const reply = await this.#collect<Result>();
    this.#midRequest = reply.payload.length > 0;
    return { ...reply, payload: { ...reply.payload, chunks: this.#relay(reply.payload) } };
  }

  async #start(runtime: RuntimeName, settings: RuntimeSettings): Promise<RuntimeInfo> {
    const late = `The runtime did not start within ${BOUNDS.startMs / 1000} s. Check that each --peer reaches --coordinator.`;
    const timer = setTimeout(() => this.kill(new BridgeError("timeout", late)), BOUNDS.startMs);
    try {
      const processes = this.#processes.length;
      const coordinator = processes > 1 ? (settings.coordinator ?? (await freeAddress())) : null;
      const plugins = runtime === "xla" ? (settings.plugins ?? []) : [];
      const { cpuDevices = null } = settings;
      const shared = { runtime, processes, coordinator, cpuDevices, plugins };
      for (const [process, worker] of this.#processes.entries()) {
        await worker.listening;
        await worker.write(frameHead({ ...shared, process }));
      }
      const { result } = await this.#collect<RuntimeInfo>();
      const devices = result.devices.map((device) => ({
        ...device,
        memoryBytes: device.memoryBytes ?? settings.memoryBytes ?? hostMemory(),
      }));
      const kernels = plugins.map(({ target, abi, platform, library, attributes, strided }) => {
        return { target, abi, platform, library: basename(library), attributes, strided };
      });
      return { ...result, devices, kernels };
    } catch (cause) {
      if (cause instanceof BridgeError) this.kill(cause);
      throw cause;
    } finally {
      clearTimeout(timer);
    }
  }

  async #broadcast(bytes: Uint8Array): Promise<void> {
    this.death.throwIfAborted();
    for (const worker of this.#processes) await worker.write(bytes);
  }

  async #collect<Result>(): Promise<WorkerReply<Result>> {
    const replies = this.#processes.map(async (worker) => {
      const reply = await worker.reply<Result>().catch(() => this.#lost());
      if (!(reply instanceof BridgeError)) return reply;
      this.#midRequest = false;
      // The others may be waiting for this one in a collective, and a device's fault sticks.
      if (this.#processes.length > 1 || reply.code === "crashed") this.kill(reply);
      throw reply;
    });
    return (await Promise.all(replies))[0];
  }

  async *#relay({ chunks }: Payload): AsyncGenerator<Uint8Array> {
    try {
      yield* chunks;
    } catch {
      await this.#lost();
    }
    this.#midRequest = false;
  }

  /** A pipe broke. The exit that follows tells why; without one, the process wrote nonsense. */
  async #lost(): Promise<never> {
    await sleep(2000, undefined, { signal: this.death }).catch(() => {});
    const message =
      "The worker's output is not ours. Check that its Python prints nothing as it starts.";
    this.kill(new BridgeError("crashed", message));
    throw this.death.reason;
  }
}

async function freeAddress(): Promise<string> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return `127.0.0.1:${port}`;
}
