import type { DType } from "@refinery/tensor";
import type { Shape, TensorShape } from "../ops/inference/shapes.ts";
import { Context, Violation } from "../ops/inference/context.ts";
import { Solver } from "../ops/inference/solver.ts";
import { fail } from "../core/diagnostic.ts";
import { type Op, type Value, yielded } from "../core/module.ts";
import { dimsOf, sizedValue, type SizedValue, tensorOf } from "../core/sized.ts";
import type { Element } from "../core/types.ts";
import { subtract } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { tensor } from "../ops/definition.ts";
import { OPS } from "../ops/registry.ts";

/** What an op's operands and attributes leave open of its last result. */
export interface Declared {
  readonly dtype?: DType;
  readonly dims?: readonly Dim[];
}

/** Only numbers are checked: that formulas agree is for whoever analyses the finished module. */
class Trusting extends Solver {
  override simplify(dim: Dim): Dim {
    return dim;
  }

  override equal(a: Dim, b: Dim): boolean {
    return this.atLeast(a, b) && this.atLeast(b, a);
  }

  override atLeast(a: Dim, b: Dim): boolean {
    const difference = subtract(a, b);
    return typeof difference !== "number" || difference >= 0;
  }

  override either(pairs: readonly (readonly [Dim, Dim])[]): boolean {
    return pairs.some(([a, b]) => this.equal(a, b));
  }
}

const shapeOf = (value: Value) => tensor(tensorOf(value), dimsOf(value));

/** Applies one op's shape rule, to operands and regions that are built already. */
class Building extends Context {
  readonly solver = new Trusting();
  readonly followsContents = false;
  private given: Declared = {};

  results(op: Op, given: Declared): SizedValue[] {
    [this.op, this.operands, this.given] = [op, op.operands.map(shapeOf), given];
    try {
      const shapes = [this.infer(OPS.get(op.name)!)].flat() as TensorShape[];
      return shapes.map((shape) => sizedValue(shape, shape.shape));
    } catch (fault) {
      if (!(fault instanceof Violation)) throw fault;
      return fail("build", `This would need a ${op.name}, but ${fault.message}.`, op.span);
    }
  }

  override resultElement(): Element {
    return this.given.dtype ? { dtype: this.given.dtype } : this.tensor(0);
  }

  override declared(): Shape {
    return tensor(this.resultElement(), this.given.dims ?? []);
  }

  region(index: number): readonly Shape[] {
    return yielded(this.op.regions[index]).map(shapeOf);
  }

  open(): never {
    return this.fail("its sizes do not follow from its operands");
  }

  call = () => this.open();
  assert = () => this.open();
  protected remember(): void {}
}

const building = new Building();

/** The results that an op's own rule gives it. */
export function resultsOf(op: Op, declared: Declared): SizedValue[] {
  return building.results(op, declared);
}
