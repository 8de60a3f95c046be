import { asString } from "../../core/attributes.ts";
import type { Op, Value } from "../../core/module.ts";
import { axesOf, isFixed, type SizedValue } from "../../core/sized.ts";
import { subtract } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { backendConfig } from "../../library/attributes.ts";
import type { Rule, Rules, Site } from "./outline.ts";
import { refuse } from "./settings.ts";

// jax.experimental.sparse. An entry whose row is out of range is padding, and a scatter drops it.

/** The row of each entry: how many rows end at or before it. */
function rowsOf({ b, op }: Site, pointers: SizedValue, { dims }: SizedValue): SizedValue {
  if (pointers.dims.length !== 1 || dims.length !== 1) refuse(op, "takes one matrix, not a batch");
  const [count] = dims;
  const ends = b.sliceAxis(pointers, 0, 1, pointers.dims[0]);
  const none = b.splat("i32", dims, 0);
  if (count === 0) return none;
  const numbers = { collapsedDims: [0], indexMap: [0], indexVectorDim: 1 };
  const marks = b.scatter(none, ends, b.splat("i32", ends.dims, 1), numbers, "add");
  return b.make(
    "stablehlo.reduce_window",
    [marks, b.scalar("i32", 0)],
    { windowDimensions: [count], padding: [subtract(count, 1), 0] },
    { regions: [b.combiner([marks], "add")] },
  );
}

function product(
  { b, declared }: Site,
  [data, rows, columns, x]: readonly SizedValue[],
  height: Dim,
): Value {
  const [{ dtype }, rest] = [declared(0), x.dims.slice(1)];
  const zeros = b.splat(dtype, [height, ...rest], 0);
  if (data.dims[0] === 0 || x.dims[0] === 0) return zeros;
  const windowDims = axesOf(x).slice(1);
  const numbers = { windowDims, collapsedDims: [0], indexMap: [0], indexVectorDim: 1 };
  const picked = b.convert(b.gather(x, columns, numbers, [1, ...rest]), dtype);
  const terms = b.times(picked, b.broadcast(b.convert(data, dtype), picked.dims));
  return b.scatter(zeros, rows, terms, numbers, "add");
}

/** The descriptor ends in cuSPARSE's or hipSPARSE's number for what is done to the matrix. */
function isTransposed(op: Op): boolean {
  const code = asString(backendConfig(op).opaque)?.at(-4)?.charCodeAt(0) ?? -1;
  if (![0, 1, 111, 112].includes(code)) refuse(op, "has a descriptor of an unknown layout");
  return code === 1 || code === 112;
}

/** A GPU's kernels have fixed sizes, and return their workspace too. */
function onGpu(
  format: "csr" | "coo",
  count: number,
  make: (site: Site, operands: SizedValue[], dims: readonly number[]) => Value,
): Rule {
  return (site) => {
    const { b, op, take, declared } = site;
    const [data, first, second, ...rest] = take(count);
    const dims = declared(0).shape as readonly Dim[];
    if (!isFixed(dims) || dims.length > 2 || data.dims.length !== 1)
      refuse(op, "runs only on one matrix of a fixed size. Export the model for the CPU");
    const places = format === "csr" ? [rowsOf(site, second, data), first] : [first, second];
    const workspace = op.results.slice(1).map((result) => b.fill(result, 0));
    return [make(site, [data, ...places, ...rest], dims), ...workspace];
  };
}

const multiplied = (format: "csr" | "coo") =>
  onGpu(format, 4, (site, [data, rows, columns, x], [height]) => {
    if (!isTransposed(site.op)) return product(site, [data, rows, columns, x], height);
    // A gather would clamp the row of padding, so its column is put out of range instead.
    const { b } = site;
    const isReal = b.compare("LT", rows, b.convert(b.size(x.dims[0]), rows.type.dtype));
    return product(site, [data, b.select(isReal, columns, height), rows, x], height);
  });

const densified = (format: "csr" | "coo") =>
  onGpu(format, 3, ({ b }, [data, ...places], dims) => {
    const pairs = places.map((place) => b.reshape(b.convert(place, "i64"), [...data.dims, 1]));
    const numbers = { collapsedDims: [0, 1], indexMap: [0, 1], indexVectorDim: 1 };
    const zeros = b.splat(data.type.dtype, dims, 0);
    return b.scatter(zeros, b.concatenate(pairs, 1), data, numbers, "add");
  });

/** By target, without the platform's prefix. */
export const SPARSE_CALLS: Rules = {
  csr_sparse_dense_ffi(site) {
    const [data, pointers, columns, x] = site.take(4);
    const rows = rowsOf(site, pointers, data);
    return [product(site, [data, rows, columns, x], subtract(pointers.dims[0], 1))];
  },
  ...Object.fromEntries(
    (["csr", "coo"] as const).flatMap((format) => [
      [`sparse_${format}_matvec_ffi`, multiplied(format)],
      [`sparse_${format}_matmat_ffi`, multiplied(format)],
      [`sparse_${format}_todense_ffi`, densified(format)],
    ]),
  ),
};
