import { refine } from "@refinery/ir";
import type { Runner } from "@refinery/ir/lift";
import { InputError } from "@refinery/tensor";
import { compileOn } from "./compile.ts";
import type { Engine } from "./engine.ts";

/** A loop need not end on generated inputs. */
const LIMIT_SECONDS = 120;

/** Runs the checks of `lift` and `batch` on an engine. */
export function runnerOn(engine: Engine): Runner {
  return async (analysis, sizes, inputs) => {
    const { module } = refine(analysis, sizes, { platform: engine.platform });
    const executable = await compileOn(engine, module);
    const signal = AbortSignal.timeout(1000 * LIMIT_SECONDS);
    try {
      const outcomes = [];
      for (const own of inputs) outcomes.push((await executable.run(own, { signal })).results);
      return outcomes;
    } catch (fault) {
      if (!signal.aborted) throw fault;
      throw new InputError(
        `The check did not end in ${LIMIT_SECONDS} s on generated inputs. Export at smaller sizes, and give each loop a greatest number of steps.`,
      );
    } finally {
      executable.dispose();
    }
  };
}
