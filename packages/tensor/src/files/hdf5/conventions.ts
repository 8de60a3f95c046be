// What MATLAB, Julia and NetCDF mean by a dataset.
import type { Dataset, Group } from "h5wasm";
import { convertExactly } from "../../convert.ts";
import { type DType, DTYPES, isComplex, isFloat, isInteger } from "../../dtype.ts";
import { fromBytes, toBytes } from "../../bytes.ts";
import { contiguous, type Tensor, toValues, zeros } from "../../tensor.ts";
import { transpose } from "../../views.ts";
import { checkShape } from "../limits.ts";
import { readElements, refuse } from "./elements.ts";
import type { Variable } from "./variable.ts";

type Value = number | bigint | string;

/** Only the attributes that are asked for are read, since others may be of any size and kind. */
function attribute(owner: Dataset | Group, name: string): Value[] {
  if (!Object.hasOwn(owner.attrs, name)) return [];
  const value = owner.get_attribute(name, false) as Value | ArrayLike<Value> | null;
  return typeof value === "object" ? Array.from(value ?? []) : [value];
}

export interface Convention {
  /** Whether a path holds the program's own bookkeeping. */
  isInternal(path: string): boolean;
  /** Throws for a group that is one value, and not a folder of them. */
  checkGroup?(group: Group): void;
  /** Undefined for a dataset that is no variable. */
  read(dataset: Dataset): Variable | undefined;
}

/** A column-major program stores its axes in reverse. */
function columnMajor(tensor: Tensor): Tensor {
  return contiguous(transpose(tensor, tensor.shape.map((_, axis) => axis).reverse()));
}

const MATLAB_NUMBERS = /^(double|single|logical|u?int(8|16|32|64))$/;

export const MATLAB: Convention = {
  isInternal: (path) => /^#(refs|subsystem)#(\/|$)/.test(path),
  checkGroup(group) {
    if (attribute(group, "MATLAB_sparse").length > 0) refuse("is sparse", "Save full() of it.");
  },
  read(dataset) {
    const [kind = "double"] = attribute(dataset, "MATLAB_class");
    // Text and objects are stored as integers.
    if (!MATLAB_NUMBERS.test(String(kind))) refuse(`is a MATLAB ${kind}`);
    const stored = readElements(dataset);
    const variable = { padded: true };
    if (attribute(dataset, "MATLAB_empty").some(Boolean)) {
      // It holds its sizes.
      const shape = checkShape(toValues(stored).map(Number));
      return shape.includes(0) ? { ...zeros("f64", shape), variable } : refuse("is damaged");
    }
    const tensor = kind === "logical" ? convertExactly(stored, "i1").tensor : stored;
    return { ...columnMajor(tensor), variable };
  },
};

export const JULIA: Convention = {
  isInternal: (path) => /^_(types|refs|creator)(\/|$)/.test(path),
  read: (dataset) => ({ ...columnMajor(readElements(dataset)), variable: {} }),
};

/** What NetCDF stores where nothing was written. Bytes have no such value that counts as missing. */
const DEFAULT_FILL: Partial<Record<DType, Value>> = {
  i16: -32_767,
  ui16: 65_535,
  i32: -2_147_483_647,
  ui32: 4_294_967_295,
  i64: -9_223_372_036_854_775_806n,
  ui64: 18_446_744_073_709_551_614n,
  f32: 9.969_209_968_386_869e36,
  f64: 9.969_209_968_386_869e36,
};

/** The CF conventions: missing values become NaN, and the others `value * scale + offset`. */
function unpacked(dataset: Dataset, isNetcdf: boolean): Variable {
  let stored = readElements(dataset);
  const [[scale = 1], [offset = 0]] = ["scale_factor", "add_offset"].map((name) =>
    attribute(dataset, name).map(Number),
  );
  const isPacked = scale !== 1 || offset !== 0;
  if (isPacked && (!isNetcdf || isComplex(stored.dtype) || !Number.isFinite(scale + offset))) {
    // NASA's HDF products, for one, subtract the offset first.
    refuse("has a scale_factor or add_offset that is not NetCDF's", "Save the unpacked values.");
  }
  if (!isFloat(stored.dtype) && !isInteger(stored.dtype)) return { ...stored, variable: {} };

  const given = attribute(dataset, "_FillValue");
  const fill = given.length > 0 || !isNetcdf ? given : [DEFAULT_FILL[stored.dtype] ?? NaN];
  const { bits } = DTYPES[stored.dtype];
  const isUnsigned =
    stored.dtype[0] === "i" && /^true$/i.test(attribute(dataset, "_Unsigned").join());
  if (isUnsigned) stored = fromBytes(`u${stored.dtype}` as DType, stored.shape, toBytes(stored));
  // An attribute may be of another type than its variable, as a double beside floats.
  const asStored = (value: Value): number | bigint => {
    const number = typeof value === "string" ? Number(value || NaN) : value;
    if (stored.dtype === "f32") return Math.fround(Number(number));
    if (isFloat(stored.dtype) || !Number.isInteger(Number(number))) return Number(number);
    const whole = isUnsigned ? BigInt.asUintN(bits, BigInt(number)) : BigInt(number);
    return bits === 64 ? whole : Number(whole);
  };
  const marks = new Set([...fill, ...attribute(dataset, "missing_value")].map(asStored));
  const bound = (name: string) => (isNetcdf ? attribute(dataset, name).map(asStored) : []);
  const [low = bound("valid_min")[0] ?? -Infinity, high = bound("valid_max")[0] ?? Infinity] =
    bound("valid_range");
  const isMissing = (x: number | bigint) =>
    x < low || x > high || (marks.has(x) && !Number.isNaN(x));
  const { data } = stored;
  let missing = 0;
  if (marks.size > 0) for (let i = 0; i < data.length; i++) if (isMissing(data[i])) missing++;
  if (!isPacked && missing === 0) return { ...stored, variable: {} };

  // The attributes' type is that of the unpacked values.
  const widths = ["scale_factor", "add_offset"].flatMap(
    (name) => dataset.attrs[name]?.metadata.size ?? [],
  );
  const isSingle = (stored.dtype === "f32" || bits <= 16) && widths.every((size) => size === 4);
  const round = isSingle ? Math.fround : Number;
  const result = zeros(isSingle ? "f32" : "f64", stored.shape);
  for (let i = 0; i < data.length; i++) {
    const x = data[i];
    if (isMissing(x)) result.data[i] = NaN;
    else if (typeof x === "bigint" && BigInt(Number(x)) !== x)
      refuse("has integers that no float holds, beside missing or scaled ones");
    else result.data[i] = isPacked ? round(Number(x) * scale) + offset : Number(x);
  }
  const warning = `${missing} of its ${data.length} values are marked as missing, and are read as NaN.`;
  return { ...result, variable: missing > 0 ? { warning } : {} };
}

export const NETCDF: Convention = {
  isInternal: () => false,
  read(dataset) {
    const isDimension = attribute(dataset, "NAME")
      .join()
      .startsWith("This is a netCDF dimension but not");
    return isDimension ? undefined : unpacked(dataset, true);
  },
};

export const PLAIN: Convention = {
  isInternal: () => false,
  read: (dataset) => unpacked(dataset, false),
};
