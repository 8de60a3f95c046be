import { fail, type Op } from "@refinery/ir";
import {
  contiguous,
  type DType,
  DTYPES,
  fromValues,
  realPart,
  type Tensor,
} from "@refinery/tensor";
import { type Kernel, type Kernels, sameShape, showShape } from "../kernel.ts";
import { indexAt } from "../rows.ts";
import { ordinal } from "../scalar/float.ts";

type Element = number | bigint;
type Agree = (actual: Element, expected: Element, dtype: DType) => boolean;

/** Unlike `compare`, this lets a NaN be expected. */
const equal: Agree = (x, y) => x === y || Object.is(x, y);

function ulps(x: number, y: number, dtype: DType): number {
  if (equal(x, y, dtype)) return 0;
  if (!Number.isFinite(x) || !Number.isFinite(y)) return Infinity;
  const signed = (value: number) => ordinal(dtype, value) * (value < 0 ? -1n : 1n);
  return Math.abs(Number(signed(x) - signed(y)));
}

/** The row-major positions of the elements that disagree: the first, and how many. */
function disagreement(actual: Tensor, expected: Tensor, agree: Agree) {
  const [x, y] = [contiguous(actual).data, contiguous(expected).data];
  const { lanes } = DTYPES[actual.dtype];
  const dtype = realPart(actual.dtype);
  let first = -1;
  let count = 0;
  for (let i = 0; i < x.length; i += lanes) {
    if (agree(x[i], y[i], dtype) && (lanes === 1 || agree(x[i + 1], y[i + 1], dtype))) continue;
    if (count++ === 0) first = i / lanes;
  }
  return { first, count, total: x.length / lanes };
}

function show(tensor: Tensor, position: number): string {
  const { data, dtype } = contiguous(tensor);
  if (DTYPES[dtype].lanes === 2) return `(${data[2 * position]}, ${data[2 * position + 1]})`;
  return dtype === "i1" ? String(data[position] === 1) : String(data[position]);
}

function expectation(op: Op, agree: Agree, within = ""): ReturnType<Kernel> {
  const failed = (what: string) => fail("check-failed", `${op.name} failed: ${what}`, op.span);
  return ([actual, expected]) => {
    if (actual.dtype !== expected.dtype || !sameShape(actual.shape, expected.shape)) {
      const [got, wanted] = [actual, expected].map((t) => t.dtype + showShape(t.shape));
      failed(`the value is ${got}, but ${wanted} was expected.`);
    }
    const { first, count, total } = disagreement(actual, expected, agree);
    if (count === 0) return [];
    const where =
      actual.shape.length > 0 ? `element ${showShape(indexAt(actual.shape, first))}` : "the value";
    const others = total > 1 ? ` ${count} of ${total} elements differ.` : "";
    return failed(
      `${where} is ${show(actual, first)}, but ${show(expected, first)} was expected${within}.${others}`,
    );
  };
}

export const CHECKS = {
  "check.expect_eq": (op) => expectation(op, equal),

  "check.expect_almost_eq"(op, { tolerance: limit = 0 }) {
    const near: Agree = (x, y, dtype) =>
      equal(x, y, dtype) || Math.abs(Number(x) - Number(y)) <= limit;
    return expectation(op, near, ` to within ${limit}`);
  },

  "check.expect_close"(op, { minUlps: min = 0, maxUlps: max = 0 }) {
    const close: Agree = (x, y, dtype) => {
      if (DTYPES[dtype].kind !== "float") return x === y;
      const distance = ulps(Number(x), Number(y), dtype);
      return distance >= min && distance <= max;
    };
    return expectation(op, close, ` to within ${min > 0 ? `${min} to ` : ""}${max} ULP`);
  },

  "check.eq":
    () =>
    ([actual, expected]) => {
      const same =
        sameShape(actual.shape, expected.shape) &&
        disagreement(actual, expected, equal).count === 0;
      return fromValues("i1", [], [Number(same)]);
    },
} satisfies Kernels;
