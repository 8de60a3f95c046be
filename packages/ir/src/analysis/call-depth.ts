import { fail } from "../core/diagnostic.ts";
import { LIMITS } from "../core/limits.ts";
import {
  calleeOf,
  type Func,
  functionsByName,
  type Module,
  type Op,
  walk,
} from "../core/module.ts";

/** Done before inference, which would follow such a chain anew from each of its functions. */
export function checkCallDepth(module: Module): void {
  if (module.functions.length <= LIMITS.callDepth) return;
  const functions = functionsByName(module);
  const heights = new Map<Func, number>();
  const heightOf = (func: Func, level: number): number => {
    const calls: Op[] = [];
    walk(func.body, (op) => calleeOf(op) !== undefined && calls.push(op));
    // Inference reports a cycle.
    heights.set(func, 0);
    let height = 0;
    for (const op of calls) {
      const callee = functions.get(calleeOf(op) ?? "");
      if (!callee) continue;
      if (level + (heights.get(callee) ?? 0) >= LIMITS.callDepth) {
        const message = `${op.name}: calls nest more than ${LIMITS.callDepth} deep here, which is the limit. Use a loop, or inline some of them.`;
        fail("verify", message, op.span);
      }
      height = Math.max(height, 1 + (heights.get(callee) ?? heightOf(callee, level + 1)));
    }
    heights.set(func, height);
    return height;
  };
  for (const func of module.functions) if (!heights.has(func)) heightOf(func, 0);
}
