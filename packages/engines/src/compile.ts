import {
  asString,
  type Diagnostic,
  isCallback,
  type Module,
  someOp,
  throwOnErrors,
} from "@refinery/ir";
import type { Engine, Executable, TaskOptions } from "./engine.ts";

function hasChecks(module: Module): boolean {
  const results = module.functions.find(({ name }) => name === "main")?.resultAttributes ?? [];
  const isCheckified = results.some((own) =>
    asString(own["jax.result_info"])?.includes("[ErrorEffect("),
  );
  return isCheckified || someOp(module, isCallback);
}

async function guarded(module: Module) {
  if (hasChecks(module)) return (await import("./guards/index.ts")).guard(module);
  return { module, watch: (own: Executable) => own };
}

/** Why `compileOn` would refuse the module; empty when it would not. */
export async function unsupportedOn(
  engine: Engine,
  module: Module,
): Promise<readonly Diagnostic[]> {
  return engine.unsupported((await guarded(module)).module);
}

/** Compiles a refined module, or throws why not. A run throws when one of the model's own checks fails. */
export async function compileOn(
  engine: Engine,
  given: Module,
  task?: TaskOptions,
): Promise<Executable> {
  const { module, watch } = await guarded(given);
  throwOnErrors(engine.unsupported(module));
  return watch(await engine.compile(module, task));
}
