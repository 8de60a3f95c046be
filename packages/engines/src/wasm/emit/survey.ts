// Chooses the loops of a kernel that run in lanes, by estimating what each choice would cost.
import { strideOf } from "../expr/affine.ts";
import { type Expr, type Loop, visit } from "../expr/expr.ts";
import type { Carry } from "../expr/reduction.ts";
import { latencyOf, weightOf } from "../expr/weight.ts";
import { eachStatement, rootsOf, type Statement, type Store } from "../graph/statement.ts";
import { Arms } from "./arms.ts";
import { hasVectorForm } from "./instructions.ts";
import { widthOf } from "./scope.ts";

const LANE_COUNTS = [2, 4, 8, 16];
const LOOP_OVERHEAD = 3;
/** A trip that waits for the previous one's result takes as long as this many instructions. */
const LATENCY = 10;
/** Moving a value between a lane and a scalar. */
const LANE_MOVE = 1.5;

/** A processor starts `width` instructions a cycle, and can find them among the next `window`. */
const PROCESSOR = { width: 3, window: 100 };
/** In cycles. */
const LONG_CHAIN = 40;

/** What runs once per trip of a loop, or once in the kernel. */
class Body {
  readonly exprs: Expr[] = [];
  readonly stores: Store[] = [];
  readonly loops = new Set<Loop>();
  /** How many values pass from trip to trip. */
  carried = 0;
  /** The cycles that its longest chain of dependent instructions takes. */
  chain = 0;
}

/** Instructions per trip: once, per vector of each width, and per lane. */
interface Tally {
  once: number;
  32: number;
  64: number;
  lane: number;
}

export class Survey {
  /** Roughly how many instructions the kernel runs. */
  readonly work: number;
  /** How many expressions it has. */
  readonly size: number;
  readonly arms: Arms;
  readonly loads: Expr[] = [];
  readonly stores: Store[] = [];
  /** Every reduction, by its loop. */
  readonly folds = new Map<Loop, Expr[]>();
  readonly #shortest: number;
  readonly #lanes = new Map<Loop, number>();
  readonly #bodies = new Map<Loop | undefined, Body>();

  /** A loop of fewer trips than `shortest` gets no lanes. */
  constructor(statement: Statement, shortest = 0) {
    this.#shortest = shortest;
    const roots = rootsOf([statement]);
    const exprs: Expr[] = [];
    visit(roots, (expr) => exprs.push(expr));
    exprs.sort((a, b) => a.id - b.id);
    this.size = exprs.length;
    this.arms = new Arms(roots, exprs);
    const ready = new Map<Expr, number>();
    for (const expr of exprs) {
      if (expr.value === undefined && !this.arms.isRare(expr)) {
        const body = this.#body(expr.loop);
        let start = 0;
        for (const arg of expr.args)
          if (arg.loop === expr.loop) start = Math.max(start, ready.get(arg) ?? 0);
        ready.set(expr, start + latencyOf(expr));
        body.chain = Math.max(body.chain, start + latencyOf(expr));
        body.exprs.push(expr);
      }
      if (expr.op === "load") this.loads.push(expr);
      if (expr.op !== "fold") continue;
      const { loop, state } = expr.data as Carry;
      this.#body(loop).carried += state.length;
      if (!this.folds.get(loop)?.push(expr)) this.folds.set(loop, [expr]);
    }
    const note = (each: Statement, loop?: Loop): void => {
      if (each.kind === "repeat") this.#body(each.loop).carried += each.carry?.state.length ?? 0;
      else for (const list of [this.stores, this.#body(loop).stores]) list.push(...each.stores);
    };
    note(statement);
    eachStatement([statement], (each) => {
      if (each.kind === "repeat") for (const inner of each.body) note(inner, each.loop);
    });
    this.work = this.#scalarTrip(undefined);
  }

  /** How many trips of a loop to run at once, unless one around it has the lanes. */
  lanesOf(loop: Loop): number {
    return this.#lanes.get(loop) ?? 1;
  }

  hasLongChain(loop: Loop | undefined): boolean {
    return (this.#bodies.get(loop)?.chain ?? 0) > LONG_CHAIN;
  }

  #body(loop: Loop | undefined): Body {
    let body = this.#bodies.get(loop);
    if (body) return body;
    this.#bodies.set(loop, (body = new Body()));
    if (loop) this.#body(loop.parent).loops.add(loop);
    return body;
  }

  /** One trip without lanes of its own, with the best choices for the loops inside. */
  #scalarTrip(loop: Loop | undefined): number {
    const { exprs, stores, loops, carried } = this.#body(loop);
    let cost = LOOP_OVERHEAD + stores.length;
    for (const expr of exprs) cost += expr.op === "affine" ? 0.5 : weightOf(expr);
    cost = this.#waiting(loop, cost);
    for (const inner of loops) cost += this.#choose(inner);
    return carried > 0 ? Math.max(cost, LATENCY) : cost;
  }

  /** A short trip overlaps with the next ones. A long one waits for its own chain. */
  #waiting(loop: Loop | undefined, instructions: number): number {
    const exposed = Math.min(instructions / PROCESSOR.window, 1);
    return Math.max(instructions, PROCESSOR.width * this.#body(loop).chain * exposed);
  }

  #choose(loop: Loop): number {
    const scalar = this.#scalarTrip(loop);
    let best = loop.extent * scalar;
    if (loop.ordered || (loop.extent < this.#shortest && !loop.lanes)) return best;
    const vector = this.#vectorTrip(loop, loop);
    for (const count of loop.lanes ? [loop.lanes] : LANE_COUNTS) {
      if (count > loop.extent) break;
      const merging = loop.reduces ? 2 * LANE_MOVE * count * this.#body(loop).carried : 0;
      const cost =
        Math.floor(loop.extent / count) * vector(count) + (loop.extent % count) * scalar + merging;
      if (cost >= best && !loop.lanes) continue;
      best = cost;
      this.#lanes.set(loop, count);
    }
    return best;
  }

  /** The cost of one trip of `loop` when `wide`, which is it or lies around it, has some lanes. */
  #vectorTrip(loop: Loop, wide: Loop): (count: number) => number {
    const { exprs, stores, loops, carried } = this.#body(loop);
    const tally: Tally = { once: LOOP_OVERHEAD, 32: 0, 64: 0, lane: 0 };
    function access(position: Expr, value: Expr): void {
      const stride = strideOf(position, wide);
      if (stride === 1) tally[widthOf(value.type)]++;
      else tally.lane += stride === undefined ? 1 + LANE_MOVE : LANE_MOVE;
    }
    for (const expr of exprs) {
      const { op, args, type } = expr;
      if (op === "affine" && strideOf(expr, wide) !== undefined) tally.once += 0.5;
      else if (!expr.variesWith(wide)) tally.once += weightOf(expr);
      else if (op === "load") access(args[0], expr);
      else if (!hasVectorForm(expr, wide)) tally.lane += weightOf(expr) + 2 * LANE_MOVE;
      else tally[widthOf(type === "bool" && args[0] ? args[0].type : type)] += weightOf(expr);
    }
    for (const { position, value } of stores) access(position, value);
    const inner = [...loops].map((each) => [each.extent, this.#vectorTrip(each, wide)] as const);
    // A long body fills the registers, so more vectors per value only add spills.
    const crowding = Math.min(exprs.length / 300, 0.2);
    return (count) => {
      const [narrow, broad] = [Math.ceil(count / 4), count / 2];
      const vectors = tally[64] > tally[32] / 2 ? broad : narrow;
      let cost = tally.once + tally[32] * narrow + tally[64] * broad + tally.lane * count;
      cost *= 1 + crowding * (vectors - 1) + (carried * vectors > 8 ? 0.5 : 0);
      cost = this.#waiting(loop, cost);
      for (const [extent, trip] of inner) cost += extent * trip(count);
      return carried > 0 ? Math.max(cost, LATENCY) : cost;
    };
  }
}
