// Finds the work that only one arm of a select needs, which can be skipped when no lane takes it.
import type { Expr } from "../expr/expr.ts";
import { weightOf } from "../expr/weight.ts";

/** The least work that is worth a branch: one that data decides lane by lane, or any other. */
const MIN_SKIPPED = { mixed: 40, uniform: 20 };

/** Arms nest. The outermost stands for the whole kernel. */
class Arm {
  readonly parent: Arm | undefined;
  readonly depth: number;
  /** Whether it is, or lies within, the rare arm of a `rarely`. */
  readonly rare: boolean;
  weight = 0;

  constructor(parent: Arm | undefined, rare: boolean) {
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : 0;
    this.rare = rare || (parent?.rare ?? false);
  }

  /** The innermost arm that holds both. */
  around(other: Arm): Arm {
    if (this === other) return this;
    return this.depth < other.depth ? this.around(other.parent!) : this.parent!.around(other);
  }
}

export class Arms {
  readonly #homes = new Map<Expr, Arm>();
  /** By the position of the operand. */
  readonly #arms = new Map<Expr, readonly Arm[]>();

  /** `exprs` are all those beneath `roots`, in the order in which they were made. */
  constructor(roots: readonly Expr[], exprs: readonly Expr[]) {
    if (!exprs.some(({ op }) => op === "select" || op === "rarely")) return;
    const whole = new Arm(undefined, false);
    for (const root of roots) this.#homes.set(root, whole);
    const made: Arm[] = [];
    for (const expr of exprs.toReversed()) {
      const { op, args, loop } = expr;
      const home = this.#homes.get(expr)!;
      home.weight += weightOf(expr);
      let arms: Arm[] | undefined;
      if ((op === "select" || op === "rarely") && expr.type !== "bool") {
        arms = [home, new Arm(home, op === "rarely"), new Arm(home, false)];
        this.#arms.set(expr, arms);
        made.push(arms[1], arms[2]);
      }
      args.forEach((arg, i) => {
        // Reductions run side by side with others, so no arm has one to itself.
        const user = arg.loop !== loop || arg.op === "folded" ? whole : (arms?.[i] ?? home);
        this.#homes.set(arg, this.#homes.get(arg)?.around(user) ?? user);
      });
    }
    for (const arm of made.reverse())
      if (arm.rare === arm.parent!.rare) arm.parent!.weight += arm.weight;
  }

  isRare(expr: Expr): boolean {
    return this.#homes.get(expr)?.rare ?? false;
  }

  /** Whether a select should branch around its operand 1 or 2. */
  skips(select: Expr, operand: number, mixed: boolean): boolean {
    if (select.op === "rarely") return operand === 1;
    const weight = this.#arms.get(select)?.[operand].weight ?? 0;
    return weight >= (mixed ? MIN_SKIPPED.mixed : MIN_SKIPPED.uniform);
  }

  /** What an arm shares with other code, and so must be computed before its branch. */
  shared(select: Expr, operand: number): Expr[] {
    const arm = this.#arms.get(select)?.[operand];
    const found: Expr[] = [];
    const seen = new Set([select.args[operand]]);
    for (const expr of seen) {
      if (expr.value !== undefined || expr.loop !== select.loop) continue;
      if (!arm || this.#homes.get(expr)!.depth < arm.depth) found.push(expr);
      else for (const arg of expr.args) seen.add(arg);
    }
    return found;
  }
}
