// A kernel file runs in a worker made from a data: address. Such a worker has an origin of its own,
// so it reaches neither the page's storage nor the bridge's token.
import type { Engine } from "@refinery/engines";
import {
  type CustomKernel,
  type CustomKernels,
  type KernelCall,
  kernelScript,
  kernelsFrom,
  withKernels,
} from "@refinery/engines/custom";
import { Cache } from "@refinery/runner";
import { InputError, within } from "@refinery/tensor";
import type { KernelFile } from "../store/engines.ts";
import type { Session } from "./session.ts";

/** With no target, it answers with what the file exports. */
const HOST = `
self.onmessage = async ({ data: { target, call }, ports: [port] }) => {
  try {
    const kernels = load();
    if (target !== undefined) await kernels[target].run(call);
    const listed = () => Object.entries(typeof kernels === "object" ? (kernels ?? {}) : {})
      .map(([name, kernel]) => [name, kernel?.strided === true, typeof kernel?.run === "function"]);
    port.postMessage({ value: call ? call.results.map(({ data }) => data) : listed() });
  } catch (fault) {
    port.postMessage({ fault: String(fault?.message ?? fault) });
  }
};`;

class Isolate {
  private readonly url: string;
  private worker: Worker | undefined;
  /** Of the task that uses the kernels now. */
  signal: AbortSignal | undefined;

  constructor(source: string) {
    const script = `let loaded; const load = () => loaded ??= ((exports, require) => {${kernelScript(source)}
      return exports.default; })({}, (name) => { throw new Error("it imports " + name + ". Bundle that into the one file."); });
      ${HOST}`;
    this.url = `data:text/javascript;charset=utf-8,${encodeURIComponent(script)}`;
  }

  /** A kernel that fails or is stopped loses its worker, and the next call gets a fresh one. */
  async ask<Value>(message: { target?: string; call?: KernelCall }): Promise<Value> {
    const worker = (this.worker ??= new Worker(this.url));
    const { port1, port2 } = new MessageChannel();
    const listening = new AbortController();
    const options = { signal: listening.signal };
    try {
      return await new Promise((resolve, reject) => {
        port1.onmessage = ({ data }) =>
          "fault" in data ? reject(new InputError(String(data.fault))) : resolve(data.value);
        const onError = (event: ErrorEvent) => {
          event.preventDefault();
          reject(new InputError(event.message || "its worker did not start."));
        };
        worker.addEventListener("error", onError, options);
        this.signal?.addEventListener("abort", () => reject(new Error("It was stopped.")), options);
        worker.postMessage(message, [port2]);
      });
    } catch (fault) {
      this.close();
      throw fault;
    } finally {
      listening.abort();
      port1.close();
    }
  }

  close(): void {
    this.worker?.terminate();
    this.worker = undefined;
  }
}

/** A file that takes longer to load is in a loop. */
const LOAD_MS = 10_000;

/** Runs the file's top level, to learn what it exports. */
export async function openKernelFile({ name, source }: KernelFile) {
  const isolate = within(name, () => new Isolate(source));
  isolate.signal = AbortSignal.timeout(LOAD_MS);
  const listed = await isolate.ask<[string, boolean, boolean][]>({}).catch((fault: Error) => {
    throw new InputError(`${name} fails as it loads: ${fault.message}`);
  });
  const run = (target: string) => async (call: KernelCall) => {
    const filled = await isolate.ask<Float64Array[]>({ target, call });
    call.results.forEach(({ data }, i) => (data as Float64Array).set(filled[i]));
  };
  const exported = listed.map(([target, strided, runs]) => [
    target,
    { strided, run: runs && run(target) },
  ]);
  try {
    return { isolate, kernels: within(name, () => kernelsFrom(Object.fromEntries(exported))) };
  } catch (fault) {
    isolate.close();
    throw fault;
  }
}

let isolates: Isolate[] = [];
const opened = new Cache<Promise<CustomKernels>>();

/** The kernels of the job's files. A later file's replace an earlier one's. */
export async function kernelsOf({ job, signal }: Session): Promise<CustomKernels> {
  const kernels = await opened.get([job.kernels], async () => {
    for (const isolate of isolates) isolate.close();
    const files = await Promise.all(job.kernels.map(openKernelFile));
    isolates = files.map(({ isolate }) => isolate);
    return new Map<string, CustomKernel>(files.flatMap((file) => [...file.kernels]));
  });
  for (const isolate of isolates) isolate.signal = signal;
  return kernels;
}

const engines = new Cache<Engine>();

export async function withKernelFiles(engine: Engine, session: Session): Promise<Engine> {
  const kernels = await kernelsOf(session);
  return engines.get([engine, kernels], () => withKernels(engine, kernels));
}
