import { mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { analyze, parseModule, refine, throwOnErrors } from "@refinery/ir";
import { compareTensors, fromValues, readArrays, toValues } from "@refinery/tensor";
import { onTestFinished } from "vitest";
import { connectBridge } from "../src/client/index.ts";
import { frameHead, FrameReader } from "../src/protocol/frames.ts";
import { startBridge } from "../src/server/index.ts";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

/** A served bridge, and a client of it. */
export async function serve(options = {}) {
  const server = await startBridge({ port: 0, ...options });
  return { server, bridge: connectBridge(server) };
}

export function parse(text) {
  const { module, diagnostics } = parseModule(text);
  throwOnErrors(diagnostics);
  return module;
}

export const vector = (...values) => fromValues("f64", [values.length], values);
export const scalar = (dtype, value) => fromValues(dtype, [], [value]);

/** Multiplies a vector by a constant, so that each factor is another executable. */
export const scaling = (length, factor = 2) => `
  func.func @main(%x: tensor<${length}xf64>) -> tensor<${length}xf64> {
    %k = stablehlo.constant dense<${factor}.0> : tensor<${length}xf64>
    %y = stablehlo.multiply %x, %k : tensor<${length}xf64>
    return %y : tensor<${length}xf64>
  }`;

/** Counts up from zero until it meets its argument, so a negative one never ends. */
export const COUNTING = `
  func.func @main(%end: tensor<f64>) -> tensor<f64> {
    %zero = stablehlo.constant dense<0.0> : tensor<f64>
    %one = stablehlo.constant dense<1.0> : tensor<f64>
    %0 = stablehlo.while(%i = %zero) : tensor<f64>
    cond {
      %more = stablehlo.compare NE, %i, %end : (tensor<f64>, tensor<f64>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %next = stablehlo.add %i, %one : tensor<f64>
      stablehlo.return %next : tensor<f64>
    }
    return %0 : tensor<f64>
  }`;

export async function valuesOf(executable, inputs, options?) {
  return (await executable.run(inputs, options)).results.map(toValues);
}

/** A request as any program could make it, past the client's own checks. */
export async function post(server, route, header, payload: string | Uint8Array = "", claimed?) {
  const bytes = Buffer.from(payload);
  const response = await fetch(`${server.url}/api/v1/${route}`, {
    method: "POST",
    headers: { authorization: `Bearer ${server.token}` },
    body: Buffer.concat([frameHead(header, claimed ?? bytes.length), bytes]),
  });
  if (!response.ok) return { status: response.status, ...(await response.json()) };
  const reader = new FrameReader(response.body![Symbol.asyncIterator]());
  for (;;) {
    const { header: reply, payloadBytes } = await reader.head();
    if (!("progress" in (reply as object))) {
      return { status: 200, ...(reply as object), payload: await reader.bytes(payloadBytes) };
    }
  }
}

export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    // In a container nothing may collect an orphan, which then stays as a zombie.
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** Resolves once the bridge reports that the task is in the runtime's hands. */
export function watchRunning() {
  let onProgress;
  const running = new Promise<void>((resolve) => {
    onProgress = ({ stage }) => stage === "Running" && resolve();
  });
  return { running, onProgress };
}

const MODELS = join(ROOT, "fixtures/models");

export const MODEL_NAMES = readdirSync(MODELS, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map((entry) => entry.name);

/** A model of fixtures/, with one of its recorded cases. */
export function fixture(name, index = 0) {
  const read = (file) => readFileSync(join(MODELS, name, file));
  const manifest = JSON.parse(read("manifest.json").toString());
  const { dims, inputs, outputs } = manifest.cases[index];
  const arrays = (file, prefix) => {
    const all = readArrays(file, new Uint8Array(read(file)));
    return Array.from({ length: all.size }, (_, i) => all.get(`${prefix}${i}`)!);
  };
  const text = read("model.mlir").toString();
  const analysis = analyze(parse(text));
  return {
    text,
    analysis,
    sizes: dims,
    inputs: arrays(inputs, "arg"),
    expected: arrays(outputs, "result"),
    tolerance: { rtol: manifest.rtol, atol: manifest.atol },
    refined: (platform: "cpu" | "cuda" | "rocm" = "cpu", sizes = dims) =>
      refine(analysis, sizes, { platform }).module,
  };
}

/** What differs, one message per result that does. */
export function differences(actual, expected, tolerance?) {
  if (actual.length !== expected.length) return [`${actual.length} results of ${expected.length}`];
  return actual
    .map((tensor, i) => compareTensors(tensor, expected[i], tolerance))
    .flatMap(({ equal, message }) => (equal ? [] : [message]));
}

/** A folder of executable files, which is the caller's to remove. */
export function standIns(files: Record<string, string>) {
  const folder = mkdtempSync(join(tmpdir(), "refinery-"));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text, { mode: 0o755 });
  }
  return folder;
}

/** Makes this process take itself for another system, until the test ends. */
export function pretend(system: { platform: string; arch?: string }) {
  const { platform, arch } = process;
  const become = (facts) => {
    for (const [key, value] of Object.entries(facts))
      Object.defineProperty(process, key, { value });
  };
  become(system);
  onTestFinished(() => become({ platform, arch }));
}
