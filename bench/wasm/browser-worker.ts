// The benchmark's worker in Chromium, and under the name "helper" each of its threads.
import { help } from "@refinery/engines/wasm/helper";
import { env } from "onnxruntime-web";
import { Subject } from "./subject.ts";

env.wasm.wasmPaths = "/ort/";
const subject = new Subject({
  read: async (name) => new Uint8Array(await (await fetch(`/data/${name}`)).arrayBuffer()),
  spawn: () => new Worker(import.meta.url, { type: "module", name: "helper" }),
});

type Call = [method: keyof Subject, ...args: unknown[]];

self.addEventListener("message", (event) => {
  const { data } = event as MessageEvent;
  if (self.name === "helper") return void help(data);
  const [method, ...args] = data as Call;
  (Reflect.apply(subject[method], subject, args) as Promise<unknown>).then(
    (value) => postMessage({ value }),
    (error: unknown) => postMessage({ error: String(error) }),
  );
});
