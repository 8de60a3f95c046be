import type { SizedBuilder } from "../../build/builder.ts";
import type { SizedOp } from "../../core/sized.ts";
import { hasEffects } from "../../queries/effects.ts";
import { Copier } from "./copier.ts";
import { refuse, STAND_INS, type V } from "./site.ts";

/** What both modes share: a copy of the model, and which of its values have derivatives. */
export class Primal extends Copier {
  /** The copies that must stay for their effects. */
  readonly pinned = new Set<SizedOp>();
  private readonly active: ReadonlySet<V>;
  /** Set while ops are run again for their values, when their effects have happened already. */
  protected isReplaying = false;

  constructor(active: ReadonlySet<V>) {
    super();
    this.active = active;
  }

  isActive = (value: V): boolean => this.active.has(value);

  override op(b: SizedBuilder, op: SizedOp): void {
    if (STAND_INS.has(op.name)) return void this.bind(op.results, [this.use(op.operands[0])]);
    if (this.isReplaying && op.name === "stablehlo.rng")
      refuse(
        op,
        "draws other numbers each time, so reverse mode cannot go back over the loop or branch that holds it",
      );
    super.op(b, op);
    if (!this.isReplaying && op.regions.length === 0 && hasEffects(op))
      this.pinned.add(b.ops[b.ops.length - 1]);
  }

  /** The op as its latest copy has it. */
  protected copyOf(b: SizedBuilder, op: SizedOp): SizedOp {
    const regions = op.regions.map((region) => this.region(b, region));
    return {
      ...op,
      operands: op.operands.map(this.use),
      results: op.results.map(this.use),
      regions,
    };
  }

  /** The places of the values that a loop carries a derivative for. */
  protected carried({ results, regions: [, body] }: SizedOp): number[] {
    return results.flatMap((result, i) =>
      this.isActive(result) || this.isActive(body.arguments[i]) ? [i] : [],
    );
  }
}
