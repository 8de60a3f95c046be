import { DTYPES, isComplex, isFloat, isInteger } from "@refinery/tensor";
import { each } from "../../ops/rules.ts";
import type { SpelledOut } from "../../transform/sized/spelled-out.ts";
import {
  binary,
  compare,
  convert,
  elementwise,
  isPositive,
  numpy,
  part,
  strict,
  totalOrder,
  unary,
} from "../arithmetic.ts";
import { call, type Infix, py } from "../code.ts";
import { helper } from "../helpers.ts";
import { bare, dtypeCode, refuse } from "../numbers.ts";
import { select, sign } from "../select.ts";
import type { Rules, Site } from "../site.ts";
import type { Term, Terms } from "../term.ts";
import { uniformValue } from "../views.ts";

const NUMPY = {
  "stablehlo.abs": "jnp.abs",
  "stablehlo.atan2": "jnp.arctan2",
  "stablehlo.cbrt": "jnp.cbrt",
  "stablehlo.ceil": "jnp.ceil",
  "stablehlo.cosine": "jnp.cos",
  "stablehlo.exponential": "jnp.exp",
  "stablehlo.exponential_minus_one": "jnp.expm1",
  "stablehlo.floor": "jnp.floor",
  "stablehlo.is_finite": "jnp.isfinite",
  "stablehlo.log": "jnp.log",
  "stablehlo.log_plus_one": "jnp.log1p",
  "stablehlo.round_nearest_even": "jnp.round",
  "stablehlo.sine": "jnp.sin",
  "stablehlo.sqrt": "jnp.sqrt",
  "stablehlo.tan": "jnp.tan",
  "stablehlo.tanh": "jnp.tanh",
  "chlo.acos": "jnp.arccos",
  "chlo.acosh": "jnp.arccosh",
  "chlo.asin": "jnp.arcsin",
  "chlo.asinh": "jnp.arcsinh",
  "chlo.atan": "jnp.arctan",
  "chlo.atanh": "jnp.arctanh",
  "chlo.cosh": "jnp.cosh",
  "chlo.next_after": "jnp.nextafter",
  "chlo.sinh": "jnp.sinh",
} as const;

const LAX = {
  "stablehlo.count_leading_zeros": "lax.clz",
  "stablehlo.logistic": "lax.logistic",
  "stablehlo.popcnt": "lax.population_count",
  "stablehlo.round_nearest_afz": "lax.round",
  "stablehlo.rsqrt": "lax.rsqrt",
  "chlo.bessel_i1e": "lax.bessel_i1e",
  "chlo.digamma": "lax.digamma",
  "chlo.erf": "lax.erf",
  "chlo.erf_inv": "lax.erf_inv",
  "chlo.erfc": "lax.erfc",
  "chlo.lgamma": "lax.lgamma",
  "chlo.mulhi": "lax.mulhi",
  "chlo.polygamma": "lax.polygamma",
  "chlo.zeta": "lax.zeta",
} as const;

const COMPARISONS = { EQ: "==", NE: "!=", LT: "<", LE: "<=", GT: ">", GE: ">=" } as const;

const keysOf = <Key extends string>(table: Record<Key, string>) => Object.keys(table) as Key[];

const operator =
  (symbol: Infix, forBooleans = symbol) =>
  ({ w, operands: [a, b] }: Site) =>
    binary(w, a, a.dtype === "i1" ? forBooleans : symbol, b);

/** StableHLO truncates and Python floors, which agree where nothing is negative. */
const division =
  (symbol: "//" | "%", name: string) =>
  ({ w, operands: [a, b] }: Site) =>
    elementwise(w, [a, b], ([x, y]) => {
      const isNatural = x.below !== undefined || DTYPES[x.dtype].kind === "unsigned";
      return isNatural && isPositive(w, y) ? binary(w, x, symbol, y) : strict(w, name, [x, y]);
    });

/** `>>` keeps the sign of a signed type only. */
const shiftRight =
  (kind: "signed" | "unsigned", name: string) =>
  ({ w, operands: [a, b] }: Site) =>
    DTYPES[a.dtype].kind === kind ? binary(w, a, ">>", b) : strict(w, name, [a, b]);

const extreme =
  (name: string, identity: number) =>
  ({ w, operands }: Site): Term => {
    const idle = operands.findIndex((x) => uniformValue(x) === identity);
    if (idle >= 0) return operands[1 - idle];
    return elementwise(w, operands, ([high, raised]) =>
      name === "jnp.minimum" && raised.kind === "jnp.maximum" && raised.args[0].dims.length === 0
        ? numpy(w, "jnp.clip", [raised.args[1], raised.args[0], high])
        : numpy(w, name, [high, raised]),
    );
  };

/** A function that the module spells out in many ops. */
export function wholeFunction(w: Terms, name: SpelledOut, x: Term): Term {
  if (name === "square") return binary(w, x, "*", x);
  const names: Readonly<Record<string, string | undefined>> = NUMPY;
  const own = names[`stablehlo.${name}`] ?? names[`chlo.${name}`];
  return own ? numpy(w, own, [x]) : strict(w, `lax.${name}`, [x]);
}

export const ELEMENTWISE = {
  ...each(
    keysOf(NUMPY),
    (name) =>
      ({ w, operands, type }: Site) =>
        numpy(w, NUMPY[name], operands, type.dtype),
  ),
  ...each(
    keysOf(LAX),
    (name) =>
      ({ w, operands }: Site) =>
        strict(w, LAX[name], operands),
  ),
  "stablehlo.add": operator("+", "|"),
  "stablehlo.subtract": operator("-"),
  "stablehlo.multiply": operator("*", "&"),
  "stablehlo.and": operator("&"),
  "stablehlo.or": operator("|"),
  "stablehlo.xor": operator("^"),
  "stablehlo.shift_left": operator("<<"),
  "stablehlo.shift_right_arithmetic": shiftRight("signed", "lax.shift_right_arithmetic"),
  "stablehlo.shift_right_logical": shiftRight("unsigned", "lax.shift_right_logical"),
  "stablehlo.divide": (site) =>
    (isInteger(site.x.dtype) ? division("//", "lax.div") : operator("/"))(site),
  "stablehlo.remainder": (site) =>
    isComplex(site.x.dtype)
      ? refuse("of complex numbers has no definition")
      : division("%", "lax.rem")(site),
  "stablehlo.power": (site) =>
    isInteger(site.x.dtype)
      ? strict(site.w, helper(site.w, "integer_power"), site.operands)
      : operator("**")(site),
  "stablehlo.maximum": extreme("jnp.maximum", -Infinity),
  "stablehlo.minimum": extreme("jnp.minimum", Infinity),
  "stablehlo.negate": ({ w, x }) => unary(w, "-", x),
  "stablehlo.not": ({ w, x }) => unary(w, "~", x),
  "stablehlo.sign": ({ w, x }) => sign(w, x),
  "stablehlo.real": ({ w, x }) => part(w, x, "real"),
  "stablehlo.imag": ({ w, x }) => part(w, x, "imag"),
  "stablehlo.complex": ({ w, operands, type: { dtype } }) =>
    elementwise(w, operands, ([re, im]) => {
      const [z] = re.args;
      const isConjugate = re.kind === "real" && im === unary(w, "-", part(w, z, "imag"));
      if (isConjugate) return w.make("conj", [z], call("jnp.conj", z), z);
      return Object.is(im.value, 0)
        ? convert(w, re, dtype)
        : strict(w, "lax.complex", [re, im], dtype);
    }),
  "stablehlo.convert": ({ w, x, type }) => convert(w, x, type.dtype),
  "stablehlo.bitcast_convert": ({ w, x, type }) =>
    x.dtype === type.dtype
      ? x
      : [x, type].some(({ dtype }) => isComplex(dtype) || dtype === "i1")
        ? refuse("of booleans or complex numbers is not in JAX")
        : w.plain(
            DTYPES[x.dtype].bits === DTYPES[type.dtype].bits && DTYPES[x.dtype].bits >= 8
              ? py`${x}.view(${dtypeCode(type.dtype)})`
              : call("lax.bitcast_convert_type", x, dtypeCode(type.dtype)),
            type,
          ),
  "stablehlo.reduce_precision": ({ w, x }, { exponentBits, mantissaBits }) =>
    strict(w, "lax.reduce_precision", [x], x.dtype, exponentBits, mantissaBits),
  "stablehlo.compare"({ w, operands }, { direction, compareType }) {
    const isTotal = compareType === "TOTALORDER" && isFloat(operands[0].dtype);
    const [a, b] = operands.map((x) => (isTotal ? totalOrder(w, x) : bare(x)));
    return compare(w, a, COMPARISONS[direction], b);
  },
  "stablehlo.select": ({ w, operands }) => select(w, operands),
  "stablehlo.clamp": ({ w, operands: [low, x, high] }) =>
    isComplex(x.dtype)
      ? numpy(w, "jnp.minimum", [numpy(w, "jnp.maximum", [x, low]), high])
      : numpy(w, "jnp.clip", [x, low, high]),
} satisfies Partial<Rules>;
