import { calleeOf, hoistChecks } from "@refinery/ir";
import { defaultTolerance, toValues } from "@refinery/tensor";
import { execute, parse, refined } from "../run.ts";
import type { Case } from "./cases.ts";

/** As docs/reference/onnx-and-iree.md states. A sum that cancels is only as exact as its terms, hence the largest element. */
function tolerance(expected) {
  const { rtol, atol } = defaultTolerance(expected.dtype);
  const sizes = toValues(expected).map((x) => Math.abs(Number(x)));
  return { rtol, atol: atol * Math.max(1, ...sizes.filter(Number.isFinite)) };
}

/** One of upstream's programs. Its inputs become arguments, so that nothing is folded away. */
export async function upstreamCase(name: string, text: string): Promise<Case> {
  const source = parse(text);
  const mainOf = ({ functions }) => functions.find((func) => func.name === "main");
  const { module } = hoistChecks(source, mainOf(source));
  const main = mainOf(module);
  const call = main.body.ops.find((op) => calleeOf(op) === "inputs");
  const body = { arguments: call?.results ?? [], ops: main.body.ops.filter((op) => op !== call) };
  const opened = { ...main, body, argumentAttributes: body.arguments.map(() => ({})) };
  const functions = module.functions.map((func) => (func === main ? opened : func));
  return {
    name,
    module: refined({ ...module, functions }),
    inputs: call ? await execute(refined(source, [], "inputs")) : [],
    // Each check gives what was computed, and then what upstream stored.
    expected: (results) => results.map((_, i) => results[i | 1]),
    tolerance,
  };
}
