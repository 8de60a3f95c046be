import { type DType, DTYPES, fromValues } from "@refinery/tensor";
import { attr, type Attributes } from "../../core/attributes.ts";
import type { Op } from "../../core/module.ts";
import { sameDims } from "../../core/sized.ts";
import { subtract, sum } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { axes, omit, pick } from "../../ops/definition.ts";
import {
  type SizedAttributes,
  type SizedOp,
  type SizedRegion,
  type SizedValue,
  sizedValue,
  SIZES_OP,
} from "./form.ts";

export { sameDims };

type Parts = Partial<Pick<SizedOp, "attributes" | "sizes" | "regions">>;

/** Collects the ops of one region of the sized form. Helpers leave out an op that changes nothing. */
export class SizedBuilder {
  readonly ops: SizedOp[] = [];
  origin: Pick<Op, "span" | "location">;

  constructor(origin: Pick<Op, "span" | "location"> = {}) {
    this.origin = origin;
  }

  add(
    name: string,
    operands: readonly SizedValue[],
    results: readonly SizedValue[],
    { attributes = {}, sizes = {}, regions = [] }: Parts = {},
  ): readonly SizedValue[] {
    const { span, location } = this.origin;
    this.ops.push({ name, operands, results, attributes, sizes, regions, span, location });
    return results;
  }

  /** A StableHLO op whose result has the element type of its first operand. */
  op(
    name: string,
    operands: readonly SizedValue[],
    dims = operands[0].dims,
    attributes: Attributes = {},
    sizes: SizedAttributes = {},
  ): SizedValue {
    const result = sizedValue(operands[0].type, dims);
    return this.add(`stablehlo.${name}`, operands, [result], { attributes, sizes })[0];
  }

  region(
    args: readonly SizedValue[],
    body: (b: SizedBuilder) => readonly SizedValue[],
    terminator = "stablehlo.return",
  ): SizedRegion {
    const inner = new SizedBuilder(this.origin);
    inner.add(terminator, body(inner), []);
    return { arguments: args, ops: inner.ops };
  }

  scalar(dtype: DType, number: number | bigint): SizedValue {
    const value = attr.dense(
      fromValues(dtype, [], DTYPES[dtype].lanes === 2 ? [number, 0] : [number]),
    );
    return this.add("stablehlo.constant", [], [sizedValue({ dtype }, [])], {
      attributes: { value },
    })[0];
  }

  sizes(value: readonly Dim[], dims: readonly number[], dtype: DType = "i64"): SizedValue {
    return this.add(SIZES_OP, [], [sizedValue({ dtype }, dims)], { sizes: { value } })[0];
  }

  iota(dtype: DType, dims: readonly Dim[], axis: number): SizedValue {
    return this.add("stablehlo.iota", [], [sizedValue({ dtype }, dims)], {
      attributes: { iota_dimension: attr.int(axis) },
    })[0];
  }

  convert(value: SizedValue, dtype: DType): SizedValue {
    if (value.type.dtype === dtype) return value;
    return this.add("stablehlo.convert", [value], [sizedValue({ dtype }, value.dims)])[0];
  }

  compare(direction: string, left: SizedValue, right: SizedValue): SizedValue {
    return this.add("stablehlo.compare", [left, right], [sizedValue({ dtype: "i1" }, left.dims)], {
      attributes: { comparison_direction: attr.enum("stablehlo.comparison_direction", direction) },
    })[0];
  }

  select(condition: SizedValue, onTrue: SizedValue, onFalse: SizedValue): SizedValue {
    const result = sizedValue(onTrue.type, onTrue.dims);
    return this.add("stablehlo.select", [condition, onTrue, onFalse], [result])[0];
  }

  /** By default the axes of `value` become the leading ones. */
  broadcast(
    value: SizedValue,
    dims: readonly Dim[],
    places: readonly number[] = axes(value.dims.length),
  ): SizedValue {
    if (sameDims(value.dims, dims) && places.every((place, axis) => place === axis)) return value;
    return this.op("broadcast_in_dim", [value], dims, { broadcast_dimensions: attr.ints(places) });
  }

  reshape(value: SizedValue, dims: readonly Dim[]): SizedValue {
    return sameDims(value.dims, dims) ? value : this.op("reshape", [value], dims);
  }

  moveAxis(value: SizedValue, from: number, to: number): SizedValue {
    if (from === to) return value;
    const order = omit(axes(value.dims.length), [from]).toSpliced(to, 0, from);
    return this.op("transpose", [value], pick(value.dims, order), {
      permutation: attr.ints(order),
    });
  }

  slice(value: SizedValue, starts: readonly Dim[], limits: readonly Dim[]): SizedValue {
    const dims = limits.map((limit, axis) => subtract(limit, starts[axis]));
    const sizes = { start_indices: starts, limit_indices: limits, strides: dims.map(() => 1) };
    return this.op("slice", [value], dims, {}, sizes);
  }

  concatenate(parts: readonly SizedValue[], axis: number): SizedValue {
    if (parts.length === 1) return parts[0];
    const dims = parts[0].dims.with(axis, sum(parts.map((part) => part.dims[axis])));
    return this.op("concatenate", parts, dims, { dimension: attr.int(axis) });
  }
}
