// Chooses the functions that are compiled once and called. All others are inlined, and so can fuse.
import { calleeOf, type Func, LIMITS, type Region, walk } from "@refinery/ir";

/** Inlining may add this many ops to a module, or double it. */
const MAX_GROWTH = 20_000;

export class Calls {
  readonly #functions: ReadonlyMap<string, Func>;
  /** Of each function that is reached, callees first: its own ops, and a callee per call. */
  readonly #bodies = new Map<Func, { ops: number; callees: Func[] }>();
  readonly #depths = new Map<Func, number>();
  readonly #shared = new Set<Func>();

  constructor(functions: ReadonlyMap<string, Func>) {
    this.#functions = functions;
    this.#survey(functions.get("main")!, 0);
    const sites = new Map<Func, number>();
    let written = 0;
    for (const { ops, callees } of this.#bodies.values()) {
      written += ops;
      for (const callee of callees) sites.set(callee, (sites.get(callee) ?? 0) + 1);
    }
    // Those that would add the most are shared first.
    for (const most of [Infinity, 4096, 1024, 256, 64, 16, 0]) {
      this.#shared.clear();
      const sizes = new Map<Func, number>();
      let total = 0;
      for (const [func, { ops, callees }] of this.#bodies) {
        const size = callees.reduce((sum, callee) => sum + (sizes.get(callee) ?? 0), ops);
        const copies = sites.get(func) ?? 0;
        if (size * (copies - 1) > most) this.#shared.add(func);
        if (copies === 0 || this.#shared.has(func)) total += size;
        else if (this.isCompiled(func)) sizes.set(func, size);
      }
      if (total <= written + Math.max(written, MAX_GROWTH)) break;
    }
  }

  /** One that recurs, or nests past the limit, is left to the interpreter. */
  isCompiled(func: Func): boolean {
    return this.#depths.get(func)! < LIMITS.callDepth;
  }

  isShared(func: Func): boolean {
    return this.#shared.has(func);
  }

  /** The ops of a region and of what it calls, or infinity past `most` or if it holds a loop. */
  size(region: Region, most: number): number {
    let size = 0;
    walk(region, (op) => {
      const callee = this.#functions.get(calleeOf(op) ?? "");
      if (++size > most || op.name === "stablehlo.while") size = Infinity;
      else if (callee) size += this.isCompiled(callee) ? this.size(callee.body, most - size) : 0;
    });
    return size;
  }

  /** How deep the calls beneath a function nest. */
  #survey(func: Func, level: number): number {
    if (this.#depths.has(func)) return this.#depths.get(func)!;
    this.#depths.set(func, Infinity);
    if (level > LIMITS.callDepth) return Infinity;
    const body = { ops: 0, callees: [] as Func[] };
    let depth = 0;
    walk(func.body, (op) => {
      body.ops++;
      const callee = this.#functions.get(calleeOf(op) ?? "");
      if (!callee) return;
      body.callees.push(callee);
      depth = Math.max(depth, 1 + this.#survey(callee, level + 1));
    });
    this.#bodies.set(func, body);
    this.#depths.set(func, depth);
    return depth;
  }
}
