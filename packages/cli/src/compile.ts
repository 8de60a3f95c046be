import type { Engine, Executable } from "@refinery/engines";
import {
  type Analysis,
  type Diagnostic,
  refine,
  sizeLimits,
  type Sizes,
  throwOnErrors,
} from "@refinery/ir";

/** Refines for the engine and compiles. What the user should know goes to `tell` as it comes. */
export async function compileFor(
  engine: Engine,
  analysis: Analysis,
  sizes: Sizes,
  tell: (notes: readonly Diagnostic[]) => void,
  signal?: AbortSignal,
): Promise<Executable> {
  const { platform, dynamicShapes } = engine;
  const { module, notes } = refine(analysis, sizes, { platform, allowDynamic: dynamicShapes });
  tell([...notes, ...sizeLimits(analysis, sizes, platform)]);
  throwOnErrors(engine.unsupported(module));
  const executable = await engine.compile(module, { signal });
  tell(executable.notes);
  return executable;
}
