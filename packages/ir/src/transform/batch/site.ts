import type { Read, Schema } from "../../core/fields.ts";
import type { Dim } from "../../dims/dim.ts";
import type { RuleTable } from "../../ops/rules.ts";
import type { SizedBuilder } from "../../build/builder.ts";
import type { SizedOp, SizedValue } from "../sized/form.ts";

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
  readonly emit: (operands: readonly SizedValue[], changes?: Read<Schema>) => readonly SizedValue[];
}

/** Undefined leaves the op to a loop over the samples. */
export type Rules = RuleTable<Batching, readonly SizedValue[] | undefined, Dim>;

/** The same axes, once another is put before them. */
export const later = (axes: readonly number[]): number[] => axes.map((axis) => axis + 1);

export const withFirst = (axes: readonly number[]): number[] => [0, ...later(axes)];
