import { type DType, DTYPES, integerRange, realPart } from "@refinery/tensor";
import type { Expr } from "../expr/expr.ts";
import { type Element, exprType } from "../graph/node.ts";
import { isComputed, roundTo } from "./float.ts";
import { wrap } from "./integer.ts";

type Conversion = (x: Expr) => Expr;

/** As in XLA: toward zero, saturating, with NaN as 0. */
function floatToInteger(to: DType): Conversion {
  const { bits, kind } = DTYPES[to];
  if (bits >= 32)
    return (x) => x.unary(kind === "signed" ? "trunc_sat_s" : "trunc_sat_u", exprType(to));
  const [min, max] = integerRange(to);
  return (x) => x.unary("trunc_sat_s", "i32").binary("max_s", min).binary("min_s", max);
}

function realConversion(from: DType, to: DType): Conversion | undefined {
  if (from === to) return (x) => x;
  const [source, target] = [DTYPES[from], DTYPES[to]];
  const type = exprType(to);
  if (target.kind === "float" && !isComputed(to)) return undefined;
  if (to === "i1") return (x) => x.compare("ne", 0);
  if (from === "i1") return (x) => x.select(x.pool.constant(type, 1), 0);
  if (source.kind === "float")
    return target.kind === "float" ? (x) => roundTo(to, x) : floatToInteger(to);
  const sign = source.bits < 32 || source.kind === "signed" ? "s" : "u";
  if (target.kind === "float") {
    if (!target.minifloat) return (x) => x.unary(`convert_${sign}`, type);
    // An i64 would be rounded twice.
    return source.bits > 32 ? undefined : (x) => roundTo(to, x.unary(`convert_${sign}`, "f64"));
  }
  if (type === "i64") return (x) => (x.type === type ? x : x.unary(`extend_i32_${sign}`, type));
  return (x) => wrap(to, x.type === type ? x : x.unary("wrap_i64", type));
}

export function conversion(from: DType, to: DType): ((x: Element) => Element) | undefined {
  const convert = realConversion(realPart(from), realPart(to));
  if (!convert) return undefined;
  if (DTYPES[to].lanes === 1) return ([x]) => [convert(x)];
  return ([re, im]) => [convert(re), im ? convert(im) : re.pool.constant(exprType(to), 0)];
}

/** Between types of one width whose storage holds their bits. */
export function bitcast(from: DType, to: DType): ((x: Element) => Element) | undefined {
  const [source, target] = [DTYPES[from], DTYPES[to]];
  if (from === to) return (x) => x;
  if (source.bits !== target.bits || source.lanes + target.lanes > 2) return undefined;
  if (source.minifloat || target.minifloat) return undefined;
  return ([x]) => [x.type === exprType(to) ? wrap(to, x) : x.reinterpret()];
}
