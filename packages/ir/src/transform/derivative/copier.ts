import type { SizedBuilder } from "../../build/builder.ts";
import { yielded } from "../../core/module.ts";
import { type SizedOp, type SizedRegion, sizedValue } from "../../core/sized.ts";
import type { V } from "./site.ts";

/** Copies ops of the sized form. A region may be copied many times: each copy has the latest values. */
export class Copier {
  private readonly values = new Map<V, V>();

  use = (value: V): V => this.values.get(value) ?? value;

  bind(olds: readonly V[], news: readonly V[]): readonly V[] {
    olds.forEach((old, i) => this.values.set(old, news[i]));
    return news;
  }

  private renew(olds: readonly V[]): readonly V[] {
    return this.bind(
      olds,
      olds.map((old) => sizedValue(old.type, old.dims, old)),
    );
  }

  op(b: SizedBuilder, op: SizedOp): void {
    const operands = op.operands.map(this.use);
    const regions = op.regions.map((region) => this.region(b, region));
    b.origin = op;
    b.push(op.name, operands, this.renew(op.results), op.attributes, regions);
  }

  /** Puts the region's ops in line, and gives what it returns. */
  inline(
    b: SizedBuilder,
    region: SizedRegion,
    args: readonly V[],
    each = (inner: SizedBuilder, op: SizedOp) => this.op(inner, op),
  ): V[] {
    const { origin } = b;
    this.bind(region.arguments, args);
    for (const op of region.ops.slice(0, -1)) {
      b.origin = op;
      each(b, op);
    }
    b.origin = origin;
    return yielded(region).map(this.use);
  }

  region(b: SizedBuilder, region: SizedRegion): SizedRegion {
    const args = this.renew(region.arguments);
    return b.regionOn(args, (inner) => this.inline(inner, region, args), region.ops.at(-1)?.name);
  }
}
