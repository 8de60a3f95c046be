// The native kernels that the user named. Nothing that arrives in a request can add one.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { InputError } from "@refinery/tensor";
import envPaths from "env-paths";
import * as v from "valibot";
import { listFaults } from "./schema-faults.ts";

const name = v.pipe(v.string(), v.nonEmpty());

const KERNEL = v.strictObject({
  target: name,
  library: name,
  /** The target's own name otherwise. */
  symbol: v.optional(name),
  abi: v.optional(v.picklist(["xla-ffi", "tvm-ffi"]), "xla-ffi"),
  platform: v.optional(v.picklist(["cpu", "cuda", "rocm"]), "cpu"),
  /** Libraries to load first, such as one that registers packed functions. */
  needs: v.optional(v.array(name), []),
  /** What a call must have. A packed function gets them in this order, after its results. */
  attributes: v.optional(v.array(name), []),
  strided: v.optional(v.boolean(), false),
});

const MANIFEST = v.strictObject({ kernels: v.array(KERNEL) });

/** With absolute paths. */
export type Plugin = v.InferOutput<typeof KERNEL>;

/** Reads each `MANIFEST.json` or `TARGET=LIBRARY`, after the user's own kernels.json. */
export function readPlugins(
  specs: readonly string[],
  configFolder = envPaths("hlo-refinery", { suffix: "" }).config,
): Plugin[] {
  const own = [join(configFolder, "kernels.json")].filter((path) => existsSync(path));
  // A later one replaces an earlier one, so that the command line overrides the configuration.
  const latest = new Map(
    [...own, ...specs]
      .flatMap(read)
      .map((plugin) => [`${plugin.platform} ${plugin.target}`, plugin]),
  );
  return [...latest.values()];
}

function read(spec: string): Plugin[] {
  const [, target, library] = (existsSync(spec) ? null : /^@?([^=]+)=(.+)$/s.exec(spec)) ?? [];
  if (target) return [located(v.parse(KERNEL, { target, library }), ".", spec)];
  if (/\.(?:so|dylib|dll)(?:\.\d+)*$/i.test(spec)) {
    throw new InputError(
      `${spec} does not say which custom call it serves. Write --plugin TARGET=${spec} for an XLA FFI handler named TARGET, or name a manifest (docs/engines.md).`,
    );
  }
  const manifest = v.safeParse(MANIFEST, jsonOf(spec));
  if (!manifest.success) {
    throw new InputError(`${spec} is not a manifest of kernels:\n${listFaults(manifest.issues)}`);
  }
  return manifest.output.kernels.map((kernel) => located(kernel, dirname(spec), spec));
}

function jsonOf(path: string): unknown {
  const text = new TextDecoder().decode(readFileSync(path));
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new InputError(`${path} is not JSON: ${(cause as Error).message}`);
  }
}

function located(kernel: Plugin, folder: string, spec: string): Plugin {
  if (kernel.abi === "tvm-ffi" && kernel.platform === "rocm") {
    throw new InputError(`${spec}: a TVM FFI kernel runs only on cpu or cuda.`);
  }
  const [library, ...needs] = [kernel.library, ...kernel.needs].map((file) => {
    const path = resolve(folder, file);
    if (existsSync(path)) return path;
    throw new InputError(`${spec} names ${path}, which is not there. Build it, or mend the path.`);
  });
  return { ...kernel, library, needs };
}
