import { isResident, type Outcome, type Resident, type TaskOptions } from "@refinery/engines";
import { type Module, throwOnErrors } from "@refinery/ir";
import { fromBytes, type Tensor, toBytes } from "@refinery/tensor";
import { BridgeError } from "../protocol/error.ts";
import type { Compiled, Ran, RuntimeInfo, Sharding, Signature } from "../protocol/messages.ts";
import type { RequestOf } from "../protocol/requests.ts";
import type { BridgeEngine, BridgeExecutable, EngineOptions } from "./bridge.ts";
import type { Caller } from "./caller.ts";
import { selectDevices } from "./devices.ts";
import { place } from "./placement.ts";
import { DeviceBuffer, lengthOf, releaser } from "./residents.ts";
import { sendModule } from "./send-module.ts";

type Input = Tensor | Resident;
type Keep = (signature: Signature, buffer: string) => DeviceBuffer;

/** The status of a model's checks follows its results, and is whole on every device. */
function withStatus(sharding: Sharding, { functions }: Module): Sharding {
  const types = functions.find(({ name }) => name === "main")?.resultTypes ?? [];
  return { ...sharding, results: types.map((_, i) => sharding.results[i] ?? null) };
}

export function createEngine(
  call: Caller,
  info: RuntimeInfo,
  options: EngineOptions,
): BridgeEngine {
  const { sharding, runtime = "xla", iree = {}, deterministic } = options;
  const devices = selectDevices(info.devices, options.device).slice(0, sharding ? undefined : 1);
  const { platform, cudaVersion } = devices[0];
  const release = releaser(call);
  const owned = new Set<DeviceBuffer>();

  const keep: Keep = (signature, buffer) => {
    const resident = new DeviceBuffer(signature, buffer, call, () => {
      owned.delete(resident);
      release(buffer);
    });
    owned.add(resident);
    return resident;
  };

  const target = { runtime, platform, kernels: info.kernels, iree };
  const cpu = info.devices.find((device) => device.platform === "cpu");
  const choice = { device: devices[0], named: options.device !== undefined, cpu };

  return {
    name: runtime,
    platform: platform === "cuda" || platform === "rocm" ? platform : "cpu",
    cudaVersion,
    dynamicShapes: false,
    devices,
    unsupported: (module) => place(module, target, choice).refusals,
    async compile(given, task) {
      const { module, cpu: instead, notes, refusals } = place(given, target, choice);
      throwOnErrors(refusals);
      const used = instead ? [instead] : devices;
      const request = {
        devices: used.map((device) => device.id),
        sharding: instead ? undefined : sharding && withStatus(sharding, module),
        iree,
        deterministic,
      };
      const send = async (current?: TaskOptions): Promise<Compiled> =>
        (await sendModule(call, "compile", request, module, current)).result;
      return { ...createExecutable(call, keep, await send(task), send), devices: used, notes };
    },
    async upload(tensor, task) {
      const header = { ...signatureOf(tensor), device: devices[0].id };
      const { result } = await call("upload", header, { ...task, payload: [toBytes(tensor)] });
      return keep(tensor, result.buffer);
    },
    async dispose() {
      for (const resident of owned) resident.dispose();
    },
  };
}

function createExecutable(
  call: Caller,
  keep: Keep,
  compiled: Compiled,
  compileAgain: (task?: TaskOptions) => Promise<Compiled>,
): Omit<BridgeExecutable, "devices" | "notes"> {
  const { executable, compileMs, cached, insight } = compiled;

  /** The bridge's cache is bounded, so it may have dropped what we compiled. */
  async function whileCached<T>(work: () => Promise<T>, task?: TaskOptions): Promise<T> {
    try {
      return await work();
    } catch (cause) {
      if (!(cause instanceof BridgeError) || cause.code !== "unknown-executable") throw cause;
      await compileAgain(task);
      return work();
    }
  }

  async function run(
    inputs: readonly Input[],
    mode: Pick<RequestOf<"run">, "results" | "repeat">,
    task?: TaskOptions,
  ): Promise<Outcome<Tensor> & { readonly ran: Ran }> {
    const start = performance.now();
    // Another engine's resident comes by way of this process.
    const given: (Tensor | DeviceBuffer)[] = [];
    for (const input of inputs) {
      given.push(input instanceof DeviceBuffer || !isResident(input) ? input : await input.read());
    }
    const request = {
      executable,
      inputs: given.map((x) => (isResident(x) ? { buffer: x.buffer } : signatureOf(x))),
      ...mode,
    };
    const options = {
      ...task,
      payload: given.flatMap((x) => (isResident(x) ? [] : [toBytes(x)])),
      split: (ran: Ran) => (mode.results === "send" ? ran.results.map(lengthOf) : []),
    };
    const { result: ran, payload } = await DeviceBuffer.holding(
      given.filter((x) => x instanceof DeviceBuffer),
      () => whileCached(() => call("run", request, options), task),
    );
    const results = payload.map((x, i) => fromBytes(ran.results[i].dtype, ran.results[i].shape, x));
    // All that is neither the run nor a wait: the network, the pipes and the device's bus.
    const transferMs = performance.now() - start - ran.runMs - ran.waitMs;
    return { ran, results, runMs: ran.runMs, transferMs: Math.max(transferMs, 0) };
  }

  const sizes = [insight.argumentBytes, insight.resultBytes, insight.temporaryBytes];
  return {
    compileMs,
    cached,
    insight,
    peakBytes: sizes.every((size) => size !== null) ? sizes.reduce((a, b) => a + b) : undefined,
    async run(inputs, task) {
      const { results, runMs, transferMs } = await run(inputs, { results: "send" }, task);
      return { results, runMs, transferMs };
    },
    async runResident(inputs, task) {
      const { ran, runMs, transferMs } = await run(inputs, { results: "keep" }, task);
      return { results: ran.results.map((x) => keep(x, x.buffer!)), runMs, transferMs };
    },
    async time(inputs, runs, task) {
      const { ran } = await run(inputs, { results: "drop", repeat: runs + 1 }, task);
      return ran.runsMs.slice(1);
    },
    async artifact(task) {
      const { result, payload } = await whileCached(
        () => call("artifact", { executable }, task),
        task,
      );
      return { name: result.name, bytes: payload[0] };
    },
    // The bridge's cache owns the executable, which other clients may share.
    dispose() {},
  };
}

function signatureOf({ dtype, shape }: Signature): Signature {
  return { dtype, shape };
}
