import { type DType, DTYPES, fromValues, type Tensor } from "@refinery/tensor";
import { attr, type Attributes } from "./attributes.ts";
import type { Op, Region, Value } from "./module.ts";
import { tensorType, type Type } from "./types.ts";

/** Collects the ops of one region. Each takes its span and location from `origin`. */
export class Builder {
  readonly ops: Op[] = [];
  origin: Pick<Op, "span" | "location">;

  constructor(origin: Pick<Op, "span" | "location"> = {}) {
    this.origin = origin;
  }

  add(
    name: string,
    operands: readonly Value[],
    resultTypes: readonly Type[],
    attributes: Attributes = {},
    regions: readonly Region[] = [],
  ): Value[] {
    const results = resultTypes.map((type) => ({ type }));
    const { span, location } = this.origin;
    this.ops.push({ name, operands, results, attributes, regions, span, location });
    return results;
  }

  /** A StableHLO op with one result: `b.op("add", [x, y], x.type)`. */
  op(name: string, operands: readonly Value[], type: Type, attributes: Attributes = {}): Value {
    return this.add(`stablehlo.${name}`, operands, [type], attributes)[0];
  }

  constant(tensor: Tensor): Value {
    const value = attr.dense(tensor);
    return this.op("constant", [], value.type, { value });
  }

  splat(dtype: DType, shape: readonly number[], scalar: number | bigint): Value {
    const parts = DTYPES[dtype].lanes === 2 ? [scalar, 0] : [scalar];
    const value = attr.splat(fromValues(dtype, [], parts), shape);
    return this.op("constant", [], tensorType(dtype, shape), { value });
  }

  /** A nested region that returns what `body` does. */
  region(types: readonly Type[], body: (b: Builder, args: Value[]) => readonly Value[]): Region {
    const inner = new Builder(this.origin);
    const args = types.map((type) => ({ type }));
    inner.add("stablehlo.return", body(inner, args), []);
    return { arguments: args, ops: inner.ops };
  }
}
