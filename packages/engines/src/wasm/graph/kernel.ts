import { pick } from "@refinery/ir";
import { rowMajorStrides } from "@refinery/tensor";
import { dot, type Index, scaled } from "../expr/affine.ts";
import { Expr, Loop, Pool } from "../expr/expr.ts";
import { stateOf } from "../expr/reduction.ts";
import { otherAxes, place, unrolledAxes } from "./axes.ts";
import {
  type Element,
  exprType,
  literal,
  type Node,
  partsOf,
  positions,
  type Reader,
  type Shape,
} from "./node.ts";
import type { Statement } from "./statement.ts";

export type SweepBody = (index: Index, kernel: Kernel) => void;

/** Loops and stores under construction. A subclass says what reading a node means. */
export abstract class Kernel implements Reader {
  readonly pool = new Pool();
  readonly statements: Statement[] = [];
  #body = this.statements;
  #loop: Loop | undefined;
  readonly #elements = new Map<string | number, Element>();

  protected abstract fetch(node: Node, index: Index): Element;

  read(node: Node, index: Index): Element {
    // Most reads are at the kernel's first index, where a number will do.
    const isFirst = index.length === 0 || (index.length === 1 && index[0].id === 0);
    const key = isFirst ? node.id : `${node.id} ${index.map(({ id }) => id).join()}`;
    let element = this.#elements.get(key);
    if (!element) {
      element = literal(this.pool, node, index) ?? this.fetch(node, index);
      this.#elements.set(key, element);
    }
    return element;
  }

  /** All the real parts of a complex array come first, so that vectors load without shuffles. */
  protected position({ shape, size }: Node, index: Index, part: number): Expr {
    return dot(this.pool, index, rowMajorStrides(shape), part * size);
  }

  /** What an output holds now: a load that is neither shared nor moved out of its loop. */
  current(node: Node, index: Index): Element {
    return partsOf(node.dtype, (part) => {
      const [type, args] = [exprType(node.dtype), [this.position(node, index, part)]];
      return this.#loop
        ? this.pool.within(this.#loop, "load", type, args, node)
        : new Expr(this.pool, "load", type, args, node);
    });
  }

  store(node: Node, index: Index, element: Element): void {
    let last = this.#body.at(-1);
    if (last?.kind !== "stores") this.#body.push((last = { kind: "stores", stores: [] }));
    for (const [part, value] of element.entries())
      last.stores.push({ node, position: this.position(node, index, part), value });
  }

  /** Its trips must not depend on each other, unless it is `ordered`. */
  loop(extent: number, body: (index: Expr) => void, ordered = false): void {
    if (extent === 1) body(this.pool.index(0));
    if (extent <= 1) return;
    const loop = new Loop(this.pool, this.#loop, extent, false);
    loop.ordered = ordered;
    const statements = this.draft(() => body(loop.index), loop);
    this.#body.push({ kind: "repeat", loop, body: statements, carry: undefined });
  }

  /** A loop that passes values from each trip to the next. */
  carry(
    extent: number,
    first: readonly Expr[],
    step: (index: Expr, state: readonly Expr[]) => readonly Expr[],
  ): void {
    if (extent === 0) return;
    const loop = new Loop(this.pool, this.#loop, extent, false);
    loop.ordered = true;
    const state = first.map(({ type }) => stateOf(loop, type));
    let next: readonly Expr[] = [];
    const body = this.draft(() => (next = step(loop.index, state)), loop);
    this.#body.push({ kind: "repeat", loop, body, carry: { loop, state, first, next } });
  }

  /** One loop per axis, of which the first `ordered` keep the order of their trips. */
  nest(shape: Shape, ordered: number, body: (index: Index) => void): void {
    const enter = (index: Index): void => {
      if (index.length === shape.length) return body(index);
      this.loop(shape[index.length], (i) => enter([...index, i]), index.length < ordered);
    };
    enter([]);
  }

  /** Visits every index of `shape` once, in whatever loops suit `body`. It may call it often. */
  sweep(shape: Shape, body: SweepBody): void {
    this.#body.push(...this.layOut(shape, body));
  }

  protected layOut(shape: Shape, body: SweepBody): Statement[] {
    return this.plainSweep(shape, body);
  }

  /** Each loop runs in stretches, from one of its `cuts` to the next. */
  plainSweep(
    shape: Shape,
    body: SweepBody,
    cuts: readonly (readonly number[] | undefined)[] = [],
  ): Statement[] {
    const unrolled = unrolledAxes(shape);
    const looped = otherAxes(shape.length, unrolled);
    const inside = positions(pick(shape, unrolled)).map((at) => at.map((i) => this.pool.index(i)));
    const enter = (outer: Index): void => {
      if (outer.length === looped.length) {
        for (const inner of inside)
          body(place([...outer, ...inner], [...looped, ...unrolled]), this);
        return;
      }
      let start = 0;
      for (const end of [...(cuts[outer.length] ?? []), shape[looped[outer.length]]]) {
        this.loop(end - start, (i) => enter([...outer, scaled(i, 1, start)]));
        start = end;
      }
    };
    return this.draft(() => shape.includes(0) || enter([]));
  }

  /** The statements that `write` makes, kept out of the kernel. */
  draft(write: () => void, loop = this.#loop): Statement[] {
    const [outerBody, outerLoop] = [this.#body, this.#loop];
    const statements: Statement[] = [];
    [this.#body, this.#loop] = [statements, loop];
    write();
    [this.#body, this.#loop] = [outerBody, outerLoop];
    return statements;
  }

  /** Puts all of a node in memory. */
  compute(node: Node): void {
    this.sweep(node.shape, (index) => this.store(node, index, node.formula!.at(index, this)));
  }
}
