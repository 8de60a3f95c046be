import type { Analysis } from "../../analysis/analysis.ts";
import { attr } from "../../core/attributes.ts";
import type { SizedFunc } from "./form.ts";

/** Writes the ports' names on an entry function, since a container or a wrapped function may have held them. */
export function withArgumentNames(
  func: SizedFunc,
  ports: Pick<Analysis, "arguments" | "results">,
): SizedFunc {
  const count = func.body.arguments.length;
  const named = (key: string, name: string | undefined) =>
    name === undefined || /^(arg|result)\d+$/.test(name) ? {} : { [key]: attr.string(name) };
  return {
    ...func,
    argumentAttributes: func.body.arguments.map((_, i) => ({
      ...func.argumentAttributes[i],
      // A platform index comes first, and is no port.
      ...named("jax.arg_info", ports.arguments[i - count + ports.arguments.length]?.name),
    })),
    resultAttributes: ports.results.map(({ name }, i) => ({
      ...func.resultAttributes[i],
      ...named("jax.result_info", name),
    })),
  };
}
