import { attr, type Attribute, type Attributes } from "../../core/attributes.ts";
import type { Dim } from "../../dims/dim.ts";
import type { SizedBuilder } from "../sized/builder.ts";
import type { SizedAttributes, SizedOp, SizedValue } from "../sized/form.ts";

/** An op of the single-sample model, of which some operand differs between samples. */
export interface Batching {
  readonly b: SizedBuilder;
  readonly op: SizedOp;
  /** The number of samples. */
  readonly size: Dim;
  readonly isBatched: (value: SizedValue) => boolean;
  /** What stands for a value now: with a leading batch axis if it `isBatched`. */
  readonly value: (value: SizedValue) => SizedValue;
  /** The same with that axis in any case. */
  readonly batched: (value: SizedValue) => SizedValue;
  /** Adds the op again, with the batch axis first in its results and these changes. */
  readonly emit: (
    operands: readonly SizedValue[],
    attributes?: Attributes,
    sizes?: SizedAttributes,
  ) => readonly SizedValue[];
}

export type Rule = (s: Batching) => readonly SizedValue[] | undefined;

/** The same axes, once another is put before them. */
export function later(axes: readonly number[]): Attribute {
  return attr.ints(axes.map((axis) => axis + 1));
}

export function withFirst(axes: readonly number[]): Attribute {
  return attr.ints([0, ...axes.map((axis) => axis + 1)]);
}
