// The entry of a thread that shares the wasm engine's large kernels.
import { parentPort } from "node:worker_threads";
import { help } from "@refinery/engines/wasm/helper";

parentPort?.on("message", (message) => void help(message));
