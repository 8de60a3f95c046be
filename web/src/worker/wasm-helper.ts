// The entry of a thread that shares the wasm engine's large kernels.
import { help } from "@refinery/engines/wasm/helper";

self.addEventListener("message", ({ data }) => void help(data));
