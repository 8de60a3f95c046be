// The routines are TypeScript that writes WebAssembly as it runs, as JAX traces Python. A `Value`
// stands for a number that only the run will know, and `when` and `forEach` for its branches and
// loops. Plain `if` and `for` act while tracing, which specialises and unrolls at no cost.
import { Code } from "../../binary/code.ts";
import type { WasmFunction } from "../../binary/module.ts";

/** The body of a function, a branch or a loop. Its code joins its parent's when it is complete. */
export class Scope {
  readonly fn: WasmFunction;
  readonly parent: Scope | undefined;
  readonly repeats: boolean;
  /** How many WebAssembly blocks are open around it. */
  readonly depth: number;
  readonly code = new Code();

  constructor(fn: WasmFunction, parent?: Scope, repeats = false) {
    this.fn = fn;
    this.parent = parent;
    this.repeats = repeats;
    this.depth = parent ? parent.depth + (repeats ? 2 : 1) : 0;
  }
}

let current: Scope | undefined;

/** Where code goes now. Tracing never waits, so one variable serves every compilation. */
export function here(): Scope {
  return current!;
}

export function within<Result>(scope: Scope, trace: () => Result): Result {
  const outer = current;
  current = scope;
  try {
    return trace();
  } finally {
    current = outer;
  }
}
