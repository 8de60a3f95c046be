// Importing this gives the wasm engine relaxed SIMD, which Node 20 keeps behind a flag.
import { setFlagsFromString } from "node:v8";
import { hasRelaxedSimd } from "../../src/wasm/binary/relaxed.ts";

if (!hasRelaxedSimd()) setFlagsFromString("--experimental-wasm-relaxed-simd");
