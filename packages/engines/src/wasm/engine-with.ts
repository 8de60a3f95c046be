import {
  type Diagnostic,
  foldStrides,
  isStatic,
  lower,
  type Module,
  type Op,
  throwOnErrors,
  walk,
} from "@refinery/ir";
import type { CustomKernels } from "../custom-kernel.ts";
import type { Engine } from "../engine.ts";
import { hasRelaxedSimd } from "./binary/relaxed.ts";
import { ModuleCache } from "./cache.ts";
import { compile, type Compiled, MAX_BYTES } from "./compile.ts";
import { executable } from "./executable.ts";
import type { Team, Threads } from "./runtime/team.ts";

export interface WasmOptions {
  /** Runs that need more bytes than this, or than 4 GB, are refused. */
  readonly memoryLimit?: number | undefined;
  /** Without them, one thread does all the work. They need `SharedArrayBuffer`. */
  readonly threads?: Threads | undefined;
  /** False keeps to the instructions that every host has, and so to unfused multiply-adds. */
  readonly relaxedSimd?: boolean | undefined;
}

/** An op with a size that only a run can tell. */
function firstDynamic({ functions }: Module): Op | undefined {
  let found: Op | undefined;
  for (const { body } of functions) {
    walk(body, (op) => {
      const values = [...op.results, ...op.operands];
      if (values.some(({ type }) => type.kind !== "tensor" || !isStatic(type))) found ??= op;
    });
    if (body.arguments.some(({ type }) => !isStatic(type))) found ??= body.ops[0];
  }
  return found;
}

type Fallback = typeof import("./fallback.ts");

/** Without `loaded`, the fallback is imported when a module turns out to need it. */
export function engineWith(
  options: WasmOptions,
  kernels: CustomKernels,
  team: Team | undefined,
  loaded: Fallback | undefined,
): Engine {
  const { memoryLimit } = options;
  const cache = new ModuleCache<Compiled | Op>();
  const strided = new Set([...kernels.keys()].filter((target) => kernels.get(target)?.strided));

  /** Throws if the interpreter could not run the module either. */
  async function fallbackFor(core: Module): Promise<Fallback> {
    const fallback = loaded ?? (await import("./fallback.ts"));
    if (!loaded) throwOnErrors(fallback.unsupportedIn(core, kernels));
    return fallback;
  }

  async function prepare(module: Module): Promise<Compiled | Op> {
    const core = foldStrides(lower(module), strided);
    throwOnErrors(loaded?.unsupportedIn(core, kernels) ?? []);
    const relaxed = options.relaxedSimd !== false && hasRelaxedSimd();
    const limit = Math.min(memoryLimit ?? Infinity, MAX_BYTES);
    const settings = { kernels, threaded: team !== undefined, relaxed, limit };
    try {
      return firstDynamic(core) ?? (await compile(core, settings));
    } catch (fault) {
      // The interpreter has the better words for an op that nothing runs.
      await fallbackFor(core);
      throw fault;
    }
  }

  return {
    name: "wasm",
    platform: "cpu",
    dynamicShapes: true,
    unsupported: (module) => loaded?.unsupportedIn(lower(module), kernels) ?? [],
    async compile(module, task) {
      task?.signal?.throwIfAborted();
      const started = performance.now();
      const prepared = await cache.get(module, () => prepare(module));
      if ("core" in prepared) {
        const { core, requests } = prepared;
        const isHosting = requests.some(({ kind }) => kind === "host");
        const interpret = isHosting
          ? (await fallbackFor(core)).interpreterOf(core, kernels)
          : undefined;
        return executable(prepared, performance.now() - started, kernels, team, interpret);
      }
      const note: Diagnostic = {
        code: "interpreted-module",
        severity: "note",
        message: `The sizes at ${prepared.name} depend on the data, so this model runs on the interpreter.`,
        span: prepared.span,
      };
      const { createInterpreter } = loaded ?? (await import("./fallback.ts"));
      const interpreter = createInterpreter({ memoryLimit, kernels });
      return { ...(await interpreter.compile(module, task)), notes: [note] };
    },
    withKernels: (given) => engineWith(options, given, team, loaded),
    async dispose() {
      cache.clear();
      team?.stop();
    },
  };
}
