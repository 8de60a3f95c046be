// Builds dist/. `node scripts/build.mjs cli` builds only the command.
import { rmSync } from "node:fs";
import { build } from "esbuild";

rmSync("dist/cli", { recursive: true, force: true });
await build({
  entryPoints: { refinery: "packages/cli/src/main.ts" },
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
