// From a compile request to the text that a worker may be given.
import { createHash } from "node:crypto";
import {
  analyze,
  type Diagnostic,
  errorsOf,
  functionsByName,
  LIMITS,
  type Module,
  type Op,
  parseModule,
  sizeLimits,
  staticTensor,
} from "@refinery/ir";
import { opsOf, refusals, type Target } from "../protocol/admission.ts";
import { BridgeError } from "../protocol/error.ts";
import type {
  Device,
  IreeOptions,
  RuntimeInfo,
  RuntimeName,
  Sharding,
  Signature,
} from "../protocol/messages.ts";
import type { Parsed } from "../protocol/requests.ts";
import { runtimeText } from "./runtime-text.ts";
import type { Payload } from "./streams.ts";

/** A checked module, kept so that a fresh worker can compile it again. */
export interface Program {
  readonly id: string;
  readonly devices: readonly Device[];
  readonly arguments: readonly Signature[];
  readonly results: readonly Signature[];
  readonly sharding: Sharding;
  readonly iree: IreeOptions;
  readonly deterministic: boolean;
  readonly text: Payload;
}

type Request = Parsed<"compile">;

export function programId(request: Request, source: Uint8Array): string {
  return createHash("sha256").update(JSON.stringify(request)).update(source).digest("hex");
}

/** The module in a request, or a refusal. */
export function admitModule(
  request: Pick<Request, "resources">,
  source: Uint8Array,
  target: Target,
): Module {
  checkOptions(target);
  const { module, diagnostics } = parse(request, source);
  refuse(module, diagnostics);
  refuse(module, refusals(module, target));
  const analysis = analyze(module);
  refuse(module, analysis.diagnostics);
  const { platform } = target;
  const limits = sizeLimits(
    analysis,
    {},
    platform === "cuda" || platform === "rocm" ? platform : "cpu",
  );
  refuse(
    module,
    limits.flatMap(({ certain, ...limit }) => (certain ? { ...limit, severity: "error" } : [])),
  );
  return module;
}

function checkOptions({ runtime, platform, iree }: Target): void {
  const pipeline = Object.keys(iree.pipeline ?? {}).length > 0;
  if (runtime !== "iree" && (pipeline || iree.architecture)) {
    throw new BridgeError(
      "refused",
      "An architecture and pipeline options are for the iree engine.",
    );
  }
  if (pipeline && platform !== "cuda" && platform !== "hip") {
    throw new BridgeError(
      "refused",
      `IREE has pipeline options for cuda and hip, not ${platform}.`,
    );
  }
  if (iree.architecture && platform === "metal") {
    throw new BridgeError("refused", "IREE has one architecture for Metal. Name none.");
  }
}

export function admit(
  id: string,
  request: Request,
  source: Uint8Array,
  runtime: RuntimeName,
  { devices: available, kernels }: RuntimeInfo,
): Program {
  const devices = devicesNamed(request.devices, available);
  if (runtime === "iree" && devices.length > 1) {
    throw new BridgeError("refused", "IREE runs on one device. Shard with the xla engine.");
  }
  const { iree, deterministic } = request;
  const target = { runtime, platform: devices[0].platform, kernels, iree };
  const module = admitModule(request, source, target);
  const main = functionsByName(module).get("main")!;
  const signatures = {
    arguments: main.body.arguments.map((value) => signatureOf(staticTensor(value.type))),
    results: main.resultTypes.map((type) => signatureOf(staticTensor(type))),
  };
  const sharding = request.sharding ?? {
    arguments: signatures.arguments.map(() => null),
    results: signatures.results.map(() => null),
  };
  checkAxes("argument", sharding.arguments, signatures.arguments, devices.length);
  checkAxes("result", sharding.results, signatures.results, devices.length);
  const text = runtimeText(module, target);
  return { id, devices, ...signatures, sharding, iree, deterministic, text };
}

export function devicesNamed(ids: readonly string[], available: readonly Device[]): Device[] {
  const devices = [...new Set(ids)].map((id) => {
    const device = available.find((candidate) => candidate.id === id);
    if (device) return device;
    const known = available.map((candidate) => candidate.id).join(", ");
    throw new BridgeError("refused", `There is no device "${id}". The runtime sees ${known}.`);
  });
  if (devices.some((device) => device.platform !== devices[0].platform)) {
    throw new BridgeError("refused", "The devices of one run must be of one platform.");
  }
  const processes = (list: readonly Device[]): number => new Set(list.map((d) => d.process)).size;
  if (devices.length > 1 && processes(devices) < processes(available)) {
    throw new BridgeError("refused", "A sharded run must use a device of every process.");
  }
  return devices;
}

function parse(
  request: Pick<Request, "resources">,
  source: Uint8Array,
): ReturnType<typeof parseModule> {
  const textBytes = request.resources.reduce((left, { bytes }) => left - bytes, source.length);
  if (textBytes < 0) throw new BridgeError("bad-request", "The resources exceed the payload.");
  if (textBytes > LIMITS.textBytes) {
    const message = `The module's text is over ${LIMITS.textBytes / 2 ** 20} MiB. Send its constants as resources.`;
    throw new BridgeError("too-large", message);
  }
  let offset = textBytes;
  const resources = new Map(
    request.resources.map(({ name, bytes }) => [name, source.subarray(offset, (offset += bytes))]),
  );
  return parseModule(new TextDecoder().decode(source.subarray(0, textBytes)), { resources });
}

function refuse(module: Module, diagnostics: readonly Diagnostic[]): void {
  const errors = errorsOf(diagnostics).slice(0, 20);
  if (errors.length === 0) return;
  const ops = opsOf(module);
  const findings = errors.map(({ span, ...finding }) => {
    const holds = (op: Op): boolean =>
      !!span && !!op.span && op.span.start <= span.start && span.start < op.span.end;
    const op = ops.findLastIndex(holds);
    return { ...finding, op: op < 0 ? undefined : op };
  });
  throw new BridgeError("refused", errors.map(({ message }) => message).join("\n"), findings);
}

function signatureOf({ dtype, shape }: Signature): Signature {
  return { dtype, shape };
}

function checkAxes(
  kind: string,
  axes: readonly (number | null)[],
  signatures: readonly Signature[],
  deviceCount: number,
): void {
  if (axes.length !== signatures.length) {
    throw new BridgeError("refused", `The sharding needs one entry per ${kind}.`);
  }
  axes.forEach((axis, i) => {
    const { shape } = signatures[i];
    if (axis === null || shape[axis] % deviceCount === 0) return;
    const message = `Axis ${axis} of ${kind} ${i}, of shape [${shape.join(", ")}], does not divide evenly over ${deviceCount} devices.`;
    throw new BridgeError("refused", message);
  });
}
