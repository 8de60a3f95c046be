import { type DType, DTYPES, elementCount, integerRange, rowMajorStrides } from "@refinery/tensor";
import { type Attribute, denseTensor } from "../../core/attributes.ts";
import { LIMITS } from "../../core/limits.ts";
import { SizeOverflow } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { ANY } from "../../dims/ranges.ts";
import type { TensorShape } from "./shapes.ts";
import type { Context } from "./context.ts";
import { dependsOnData } from "./solver.ts";

// Following the small integer tensors with which a module computes its sizes.

/** Enough for the padding of a tensor of the greatest rank. */
const MAX_CONTENTS = 2 * LIMITS.rank;
/** Longer vectors of unknown integers are data, not indices into a shape. */
const MAX_UNKNOWNS = 8;

type Contents = readonly Dim[] | undefined;

export function isExact(dtype: DType): boolean {
  return DTYPES[dtype].kind !== "float" && DTYPES[dtype].kind !== "complex";
}

/** Whether sizes fit this type, so that formulas in it can ignore wrap-around. */
export function holdsSizes(dtype: DType): boolean {
  return dtype === "i32" || dtype === "i64" || dtype === "index" || dtype === "i1";
}

export function fits(value: number, dtype: DType): boolean {
  const [least, greatest] = integerRange(dtype);
  return value >= least && value <= greatest;
}

/** The shape as numbers, if the tensor is one whose elements are followed. */
export function smallShape({
  dtype,
  quantization,
  shape,
}: TensorShape): readonly number[] | undefined {
  if (shape.length > 2 || quantization || !isExact(dtype)) return undefined;
  return shape.every((dim) => typeof dim === "number") && elementCount(shape) <= MAX_CONTENTS
    ? shape
    : undefined;
}

export function constantContents(value: Attribute | undefined, shape: TensorShape): Contents {
  const sizes = smallShape(shape);
  if (!sizes) return undefined;
  const length = elementCount(sizes);
  let values: number[];
  if (value?.kind === "dense") {
    const { data } = denseTensor(value);
    values = Array.from({ length }, (_, i) => Number(data[value.splat ? 0 : i]));
  } else if (value?.kind === "int" || value?.kind === "bool") {
    values = Array<number>(length).fill(Number(value.value));
  } else return undefined;
  return values.every(Number.isSafeInteger) ? values : undefined;
}

/** The elements of an operand, if they are followed. */
export function followed(c: Context, index: number): Contents {
  const operand = c.tensor(index);
  if (operand.contents || !c.followsContents) return operand.contents;
  const sizes =
    operand.dtype === "i1" || !holdsSizes(operand.dtype) ? undefined : smallShape(operand);
  return sizes && sizes.length <= 1 && elementCount(sizes) <= MAX_UNKNOWNS
    ? c.contents(index)
    : undefined;
}

export function withContents(shape: TensorShape, contents: Contents): TensorShape {
  return shape.contents === contents ? shape : { ...shape, contents };
}

/** For an op that only moves elements. `source` maps an index of the result to the operand's. */
export function moved(
  c: Context,
  result: TensorShape,
  source: (index: number[]) => number[],
): TensorShape {
  const sizes = c.followsContents ? smallShape(result) : undefined;
  const contents = sizes && followed(c, 0);
  if (!sizes || !contents) return withContents(result, undefined);
  const from = rowMajorStrides(c.tensor(0).shape as number[]);
  const to = rowMajorStrides(sizes);
  const element = (_: unknown, flat: number): Dim => {
    const index = source(sizes.map((size, axis) => Math.floor(flat / to[axis]) % size));
    return contents[index.reduce((at, i, axis) => at + i * from[axis], 0)];
  };
  return withContents(result, Array.from({ length: elementCount(sizes) }, element));
}

export interface Arithmetic {
  /** Undefined where the op has no formula. */
  readonly apply: (elements: Dim[], dtype: DType) => Dim | undefined;
  /** Whether unknowns may cancel, so that they are worth keeping. */
  readonly linear?: boolean;
}

/** For an elementwise op. Scalar operands apply to every element. */
export function computed(
  c: Context,
  result: TensorShape,
  arithmetic: Arithmetic | undefined,
): TensorShape {
  const sizes = arithmetic && c.followsContents ? smallShape(result) : undefined;
  if (!arithmetic || !sizes) return withContents(result, undefined);
  const operands = c.operands.map((_, i) => followed(c, i));
  if (!operands.every((contents) => contents !== undefined)) return withContents(result, undefined);
  const { dtype } = c.tensor(operands.length - 1);
  const element = (_: unknown, i: number): Dim => {
    const inputs = operands.map((contents) => contents[contents.length === 1 ? 0 : i]);
    const usable = inputs.every(
      (dim) => typeof dim === "number" || arithmetic.linear || !dependsOnData(dim),
    );
    const value = usable ? guarded(() => arithmetic.apply(inputs, dtype)) : undefined;
    const sound =
      typeof value === "number"
        ? fits(value, result.dtype)
        : holdsSizes(result.dtype) ||
          (arithmetic.linear &&
            inputs.length === 1 &&
            DTYPES[result.dtype].bits >= 32 &&
            value !== undefined &&
            c.solver.proves(value, 0));
    return value !== undefined && sound ? value : c.solver.fresh("runtime", ANY);
  };
  return withContents(result, Array.from({ length: elementCount(sizes) }, element));
}

/** Integer data may overflow or grow long formulas; only a size that does so is an error. */
export function guarded(compute: () => Dim | undefined): Dim | undefined {
  try {
    return compute();
  } catch (fault) {
    if (fault instanceof SizeOverflow) return undefined;
    throw fault;
  }
}
