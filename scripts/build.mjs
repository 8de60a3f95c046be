// Builds dist/. `node scripts/build.mjs cli` builds only the command and its worker.
import { execFileSync } from "node:child_process";
import { cpSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

rmSync("dist/cli", { recursive: true, force: true });
await build({
  entryPoints: {
    refinery: "packages/cli/src/main.ts",
    host: "packages/cli/src/host/main.ts",
    library: "packages/cli/src/library/index.ts",
    "hdf5-thread": "packages/cli/src/hdf5-thread.ts",
    "wasm-helper": "packages/cli/src/wasm-helper.ts",
  },
  outdir: "dist/cli",
  bundle: true,
  // Each command and engine is a chunk of its own, so that start-up loads only what it uses.
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  // Bundled CommonJS packages call require for Node's own modules.
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
  logLevel: "warning",
});

for (const name of ["ort-wasm-simd-threaded.mjs", "ort-wasm-simd-threaded.wasm"])
  cpSync(fileURLToPath(import.meta.resolve(`onnxruntime-web/${name}`)), `dist/cli/${name}`);

// NIST and The HDF Group ask that their notices go with every copy.
cpSync(
  fileURLToPath(new URL("../../LICENSE.txt", import.meta.resolve("h5wasm"))),
  "dist/cli/h5wasm.LICENSE.txt",
);

rmSync("dist/worker", { recursive: true, force: true });
cpSync("packages/runtime-bridge/src/worker", "dist/worker", {
  recursive: true,
  filter: (path) => !path.endsWith("__pycache__"),
});

if (process.argv[2] !== "cli") {
  // The library's declarations stand alone, so its two public files are all that they need.
  const compiler = fileURLToPath(
    new URL("bin/tsc", import.meta.resolve("typescript/package.json")),
  );
  const flags =
    "--ignoreConfig --declaration --emitDeclarationOnly --noCheck --noResolve --outDir dist/types";
  const files = ["index", "types"].map((name) => `packages/cli/src/library/${name}.ts`);
  execFileSync(process.execPath, [compiler, ...flags.split(" "), ...files], { stdio: "inherit" });

  console.log("Building the page");
  const vite = await import("vite");
  for (const mode of ["production", "present", "offline"])
    await vite.build({ mode, logLevel: "warn" });
}
