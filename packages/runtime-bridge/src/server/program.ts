// From a compile request to the text that a worker may be given.
import { Buffer } from "node:buffer";
import { createHash, randomUUID } from "node:crypto";
import {
  analyze,
  attr,
  type DenseAttribute,
  type Diagnostic,
  errorsOf,
  functionsByName,
  LIMITS,
  type Module,
  type Op,
  parseModule,
  printModule,
  rewriteModule,
  staticTensor,
  type Value,
} from "@refinery/ir";
import { opsOf, ownAttributes, refusals } from "../protocol/admission.ts";
import { BridgeError } from "../protocol/error.ts";
import type { Device, Sharding, Signature } from "../protocol/messages.ts";
import type { Parsed } from "../protocol/requests.ts";
import { isBulky } from "../protocol/resources.ts";
import type { Payload } from "./streams.ts";

/** A checked module, kept so that a fresh worker can compile it again. */
export interface Program {
  readonly id: string;
  readonly devices: readonly Device[];
  readonly arguments: readonly Signature[];
  readonly results: readonly Signature[];
  readonly sharding: Sharding;
  readonly text: Payload;
}

type Request = Parsed<"compile">;

export function programId(request: Request, source: Uint8Array): string {
  return createHash("sha256").update(JSON.stringify(request)).update(source).digest("hex");
}

export function admit(
  id: string,
  request: Request,
  source: Uint8Array,
  available: readonly Device[],
): Program {
  const devices = devicesNamed(request.devices, available);
  const { module, diagnostics } = parse(request, source);
  refuse(module, diagnostics);
  refuse(module, refusals(module));
  const analysis = analyze(module);
  refuse(module, analysis.diagnostics);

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
  return { id, devices, ...signatures, sharding, text: textOf(forRuntime(module)) };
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

function parse(request: Request, source: Uint8Array): ReturnType<typeof parseModule> {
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

const CONTRACTIONS = new Set(["stablehlo.dot", "stablehlo.dot_general", "stablehlo.convolution"]);
const HIGHEST = attr.enum("stablehlo.precision", "HIGHEST");

/** Only what was checked, and at full precision. */
function forRuntime(module: Module): Module {
  const rewritten = rewriteModule(module, (op, b): readonly Value[] => {
    const attributes = { ...ownAttributes(op) };
    // A GPU computes f32 products in TF32 by default. An `algorithm` is the author's own choice.
    if (CONTRACTIONS.has(op.name) && !attributes.algorithm) {
      attributes.precision_config = attr.list([HIGHEST, HIGHEST]);
    }
    b.ops.push({ ...op, attributes });
    return op.results;
  });
  const functions = rewritten.functions.map((func) => ({
    ...func,
    visibility: func.name === "main" ? ("public" as const) : ("private" as const),
    attributes: {},
    argumentAttributes: func.argumentAttributes.map(() => ({})),
    resultAttributes: func.resultAttributes.map(() => ({})),
  }));
  return { name: "refinery", attributes: {}, functions, others: [] };
}

const HEX_CHUNK = 2 ** 20;

/**
 * Our own print of what we checked, never the client's text, which another parser might read
 * differently. Large constants are turned into hex only on their way out.
 */
function textOf(module: Module): Payload {
  // Unguessable, so that no string in the module can pass for a constant's place.
  const mark = `c${randomUUID().replaceAll("-", "")}_`;
  const constants: Uint8Array[] = [];
  const fold = (dense: DenseAttribute): string | undefined =>
    isBulky(dense) ? `${mark}${constants.push(dense.bytes) - 1}` : undefined;
  const pieces = printModule(module, { locations: false, fold })
    .split(new RegExp(`dense_resource<${mark}(\\d+)>`))
    .map((piece, i, all) =>
      i % 2 === 1
        ? constants[Number(piece)]
        : Buffer.from(`${i > 0 ? '">' : ""}${piece}${i < all.length - 1 ? 'dense<"0x' : ""}`),
    );
  function* chunks(): Generator<Uint8Array> {
    for (const [i, piece] of pieces.entries()) {
      if (i % 2 === 0) yield piece;
      else {
        for (let at = 0; at < piece.length; at += HEX_CHUNK) {
          yield Buffer.from(Buffer.from(piece.subarray(at, at + HEX_CHUNK)).toString("hex"));
        }
      }
    }
  }
  const length = pieces.reduce((sum, piece, i) => sum + piece.length * (1 + (i % 2)), 0);
  return { length, chunks: { [Symbol.iterator]: chunks } };
}
