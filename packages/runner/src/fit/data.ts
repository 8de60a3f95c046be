import type { Port } from "@refinery/ir";
import {
  convertExactly,
  DTYPES,
  elementCount,
  formatTensorType,
  InputError,
  isComplex,
  type Tensor,
  unravel,
  within,
} from "@refinery/tensor";
import type { NamedTensor } from "@refinery/workspace";
import { numbersOf } from "./parameters.ts";
import type { Vector } from "./quadratic.ts";

/** Measurements, laid out as the result's numbers are: a complex value is two. */
export interface Data {
  readonly observed: Vector;
  readonly sigma: Vector | undefined;
  /** Those that were measured. NaN stands for a missing one. */
  readonly places: Uint32Array;
}

export function dataFor(
  { name, dtype }: Port,
  shape: readonly number[],
  observed: NamedTensor,
  sigma: NamedTensor | undefined,
): Data {
  const { lanes } = DTYPES[dtype];
  const axes = (sizes: readonly number[]) => sizes.filter((size) => size !== 1).join();
  const read = ({ name: label, tensor }: NamedTensor, as: "f64" | "complex<f64>"): Tensor => {
    if (axes(tensor.shape) !== axes(shape))
      throw new InputError(
        `${label} is ${formatTensorType(tensor)}, but ${name} is ${formatTensorType({ dtype, shape })}. Give one value for each of its elements, and the inputs at which they were measured.`,
      );
    return within(label, () => convertExactly(tensor, as)).tensor;
  };
  const values = numbersOf(read(observed, isComplex(dtype) ? "complex<f64>" : "f64"));
  const where = (at: number) => `at [${unravel(shape, Math.floor(at / lanes)).join(", ")}]`;
  const all = new Uint32Array(values.length);
  let count = 0;
  for (let at = 0; at < values.length; at++)
    if (!Number.isNaN(values[at - (at % lanes)])) all[count++] = at;
  const places = all.subarray(0, count);
  if (places.length === 0) throw new InputError(`${observed.name} holds no measurement.`);
  const endless = places.find((at) => !Number.isFinite(values[at]));
  if (endless !== undefined)
    throw new InputError(
      `${observed.name} is ${values[endless]} ${where(endless)}. Write nan to leave it out.`,
    );
  if (!sigma) return { observed: values, sigma: undefined, places };

  const isShared = elementCount(sigma.tensor.shape) === 1;
  const given = numbersOf(
    isShared
      ? within(sigma.name, () => convertExactly(sigma.tensor, "f64")).tensor
      : read(sigma, "f64"),
  );
  const errors = values.map((_, at) => given[isShared ? 0 : Math.floor(at / lanes)]);
  const bad = places.find((at) => !(errors[at] > 0 && errors[at] < Infinity));
  if (bad !== undefined)
    throw new InputError(
      `The error in ${sigma.name} is ${errors[bad]} ${where(bad)}. Give each point a positive one, or write nan for its measurement to leave it out.`,
    );
  return { observed: values, sigma: errors, places };
}
