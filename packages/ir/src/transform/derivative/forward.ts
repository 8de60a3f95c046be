import type { SizedBuilder } from "../../build/builder.ts";
import { yielded } from "../../core/module.ts";
import type { SizedOp, SizedRegion } from "../../core/sized.ts";
import { pick } from "../../ops/definition.ts";
import { Primal } from "./primal.ts";
import { isBranch, isLoop, orZero, type V } from "./site.ts";
import { placesOf, tangentsOf } from "./tangents.ts";

/** Computes each active value's tangent beside it. */
export class Forward extends Primal {
  private readonly tangents = new Map<V, V | undefined>();

  seed(values: readonly V[], tangents: readonly (V | undefined)[]): void {
    values.forEach((value, i) => this.tangents.set(value, tangents[i]));
  }

  private tangent = (value: V) => (this.isActive(value) ? this.tangents.get(value) : undefined);

  /** What the region returns, then the tangents of those at `places`. */
  run(b: SizedBuilder, region: SizedRegion, args: readonly V[], places: readonly number[]): V[] {
    const values = this.inline(b, region, args, (c, op) => this.step(c, op));
    return [
      ...values,
      ...places.map((i) => orZero(b, this.tangent(yielded(region)[i]), values[i])),
    ];
  }

  private step(b: SizedBuilder, op: SizedOp): void {
    const { operands, results, regions } = op;
    const wanted = results.map(this.isActive);
    if (!wanted.includes(true)) return this.op(b, op);
    const finish = (made: readonly V[], places: readonly number[]) => {
      this.bind(results, made);
      this.seed(pick(results, places), made.slice(results.length));
    };
    if (isLoop(op)) {
      const [[cond, body], places] = [regions, this.carried(op)];
      const start = operands.map(this.use);
      const seeds = places.map((i) => orZero(b, this.tangent(operands[i]), start[i]));
      const advance = (c: SizedBuilder, state: V[]) => {
        this.seed(pick(body.arguments, places), state.slice(results.length));
        return this.run(c, body, state, places);
      };
      finish(
        b.loop([...start, ...seeds], (c, state) => this.inline(c, cond, state)[0], advance),
        places,
      );
    } else if (isBranch(op)) {
      const places = placesOf(wanted);
      finish(
        b.branch(
          this.use(operands[0]),
          regions.map((region) => (c) => this.run(c, region, [], places)),
        ),
        places,
      );
    } else {
      this.op(b, op);
      const own = this.copyOf(b, op);
      this.seed(
        results,
        tangentsOf({
          b,
          op: own,
          x: own.operands,
          y: own.results,
          t: operands.map(this.tangent),
          wanted,
        }),
      );
    }
  }
}
