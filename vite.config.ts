import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import react from "@vitejs/plugin-react";
import { defineConfig, mergeConfig, type Plugin, type UserConfig } from "vite";
import { PAGE_POLICY } from "./packages/runtime-bridge/src/protocol/policy.ts";

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

/** A static host sends no headers of ours. */
const policy: Plugin = {
  name: "content-security-policy",
  apply: "build",
  transformIndexHtml: () => [
    {
      tag: "meta",
      attrs: { "http-equiv": "Content-Security-Policy", content: PAGE_POLICY.join("; ") },
    },
  ],
};

/** What one page imports on demand, another needs at once. */
const checks = { ineffectiveDynamicImport: false };

const common: UserConfig = {
  root: "web",
  // Relative, so that the site works under any sub-path.
  base: "./",
  plugins: [react(), policy],
  worker: { format: "es", rolldownOptions: { checks } },
  build: {
    outDir: "../dist/web",
    target: "es2023",
    reportCompressedSize: false,
    chunkSizeWarningLimit: 4000,
    rolldownOptions: { checks },
  },
};

const workbench: UserConfig = { publicDir: "../public", build: { emptyOutDir: true } };

/** A presentation has no kernels and no bridge, so it never imports these. */
const external = /kernel-isolate|dimensions\/worker/;

/** The same components on Preact, which keeps the presentation within its 300 kB. */
const lean: UserConfig = {
  publicDir: false,
  resolve: {
    alias: [
      { find: /^react-dom\/client$/, replacement: "preact/compat/client" },
      { find: /^react\/jsx-runtime$/, replacement: "preact/compat/jsx-runtime" },
      { find: /^react(-dom)?$/, replacement: "preact/compat" },
      {
        find: /^\.\/(features|create-engine|translation)\.ts$/,
        replacement: path("web/src/present/$1.ts"),
      },
    ],
  },
  worker: { rolldownOptions: { external } },
  build: { emptyOutDir: false },
};

/** Leaves out of Temml what notes/tex-rest.ts loads on demand, and its scanner of whole pages. */
function leanTemml(): Plugin {
  const rest = readFileSync(path("web/src/notes/tex-rest.ts"), "utf8");
  return {
    name: "lean-temml",
    transform: {
      filter: { id: /temml\/(src\/(functions|environments|auto-render))\.js$/ },
      handler: (code, id) =>
        id.endsWith("auto-render.js")
          ? "export const renderMathInElement = undefined;"
          : code.replace(/^import "\.\/(.+)";?$/gm, (line, name: string) =>
              rest.includes(`"temml/src/${name}.js"`) ? "" : line,
            ),
    },
  };
}

const present: UserConfig = {
  plugins: [leanTemml()],
  build: {
    cssCodeSplit: false,
    modulePreload: false,
    rolldownOptions: { input: path("web/present.html") },
  },
};

/** One script and one style sheet, from which `offlinePage` makes a page. */
const offline: UserConfig = {
  resolve: { alias: [{ find: /^\.\/spawn\.ts$/, replacement: path("web/src/present/spawn.ts") }] },
  define: { "process.env.NODE_ENV": '"production"' },
  worker: {
    format: "iife",
    // The 4 MB of HDF5 would be in every page.
    rolldownOptions: {
      external: new RegExp(`${external.source}|hdf5-spawn`),
      output: { codeSplitting: false },
    },
  },
  build: {
    lib: {
      entry: "src/present/offline.ts",
      formats: ["iife"],
      name: "refinery",
      fileName: () => "offline.js",
      cssFileName: "offline",
    },
  },
};

export default defineConfig(({ mode }) => {
  const parts = { present: [lean, present], offline: [lean, offline] }[mode] ?? [workbench];
  return parts.reduce((merged, part) => mergeConfig(merged, part), common);
});
