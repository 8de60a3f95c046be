import type { LiftRecord } from "../../analysis/lift-record.ts";
import type { Attributes } from "../../core/attributes.ts";
import type { Func } from "../../core/module.ts";
import type { SizedOp, SizedRegion, SizedValue } from "../../core/sized.ts";
import type { Dim } from "../../dims/dim.ts";

export * from "../../core/sized.ts";

export interface SizedFunc extends Func {
  readonly body: SizedRegion;
}

export interface Requirement {
  readonly left: Dim;
  readonly relation: "==" | ">=" | "!=";
  readonly right: Dim;
}

export interface SizedModule {
  readonly name?: string | undefined;
  /** The entry comes first. Each function is called at one signature. */
  readonly functions: readonly SizedFunc[];
  readonly dimensions: readonly string[];
  readonly requirements: readonly Requirement[];
  readonly lifted?: LiftRecord | undefined;
  /** The elements of each argument of the entry that is itself a size. */
  readonly contents: ReadonlyMap<number, readonly Dim[]>;
}

/** An integer tensor whose elements are `sizes.value`. */
export const SIZES_OP = "refinery.sizes";

export const SIZED_ATTRIBUTES: ReadonlyMap<string, readonly string[]> = new Map([
  ["stablehlo.slice", ["start_indices", "limit_indices", "strides"]],
  ["stablehlo.pad", ["edge_padding_low", "edge_padding_high", "interior_padding"]],
  ["stablehlo.gather", ["slice_sizes"]],
  ["stablehlo.dynamic_slice", ["slice_sizes"]],
  ["stablehlo.convolution", ["padding"]],
  ["stablehlo.reduce_window", ["window_dimensions", "window_strides", "padding"]],
  ["stablehlo.select_and_scatter", ["padding"]],
  ["stablehlo.fft", ["fft_length"]],
  ["chlo.top_k", ["k"]],
]);

export function returned(region: SizedRegion): readonly SizedValue[] {
  return region.ops.at(-1)?.operands ?? [];
}

export function walkSized(region: SizedRegion, visit: (op: SizedOp) => void): void {
  for (const op of region.ops) {
    visit(op);
    for (const nested of op.regions) walkSized(nested, visit);
  }
}

export function omitAttributes(attributes: Attributes, names: readonly string[]): Attributes {
  return Object.fromEntries(Object.entries(attributes).filter(([name]) => !names.includes(name)));
}
