import { type DType, DTYPES, integerRange, isComplex, isFloat, isInteger } from "@refinery/tensor";
import { soleOp } from "../../core/regions.ts";
import type { SizedRegion } from "../../core/sized.ts";
import { product } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { cumulativeAxis, slides } from "../../ops/windows.ts";
import { axesCode, binary, compare, numpy } from "../arithmetic.ts";
import { call, type Code, keyword, packed, py, tuple } from "../code.ts";
import { helper } from "../helpers.ts";
import { bare, dimTuple, dtypeCode, dtypeKeyword, literal, refuse } from "../numbers.ts";
import { select } from "../select.ts";
import { closureOf, parametersFor, type Rules, type Site } from "../site.ts";
import type { Term, Terms } from "../term.ts";
import { broadcast, isIota, reshape } from "../views.ts";

type Method = "sum" | "prod" | "max" | "min" | "any" | "all";

const METHODS: Readonly<Record<string, readonly [Method | undefined, forBooleans: Method]>> = {
  "stablehlo.add": ["sum", "any"],
  "stablehlo.multiply": ["prod", "all"],
  "stablehlo.maximum": ["max", "any"],
  "stablehlo.minimum": ["min", "all"],
  "stablehlo.or": [undefined, "any"],
  "stablehlo.and": [undefined, "all"],
};

function methodOf(body: SizedRegion, dtype: DType): Method | undefined {
  return METHODS[soleOp(body)?.name ?? ""]?.[dtype === "i1" ? 1 : 0];
}

function isIdentity(w: Terms, method: Method, init: Term): boolean {
  const { dtype, value } = init;
  if (isComplex(dtype)) return method === "sum" && bare(init) === literal(w, dtype, 0);
  if (method !== "max" && method !== "min")
    return value === (method === "sum" || method === "any" ? 0 : 1);
  const ends = isInteger(dtype) ? integerRange(dtype) : [-Infinity, Infinity];
  return String(value) === String(ends[method === "max" ? 0 : 1]);
}

function combined(w: Terms, method: Method, a: Term, b: Term): Term {
  if (method === "max" || method === "min") return numpy(w, `jnp.${method}imum`, [a, b]);
  return binary(w, a, ({ sum: "+", prod: "*", any: "|", all: "&" } as const)[method], b);
}

/** Whether `jnp` adds and multiplies in this type. It widens the others. */
const isOwnAccumulator = (dtype: DType) => DTYPES[dtype].bits >= (isInteger(dtype) ? 64 : 32);

/** `argmax` or `argmin`, if the body is the one that JAX gives them. */
function extremeOf(
  { w, op, operands, run }: Site,
  axes: readonly number[],
): "max" | "min" | undefined {
  const [x, positions, init, first] = operands;
  if (
    operands.length !== 4 ||
    axes.length !== 1 ||
    !isIota(positions, axes[0]) ||
    first.value !== 0
  )
    return undefined;
  const args = parametersFor(w, op.regions[0]);
  const [[a, i, b, j], made] = [args, run(op.regions[0], args)];
  return (["max", "min"] as const).find((method) => {
    const wins = binary(
      w,
      compare(w, a, method === "max" ? ">" : "<", b),
      "|",
      compare(w, a, "!=", a),
    );
    const isEarlier = binary(w, compare(w, a, "==", b), "&", compare(w, i, "<", j));
    return (
      isIdentity(w, x.dtype === "i1" ? (method === "max" ? "any" : "all") : method, init) &&
      made[0] === select(w, [wins, a, b]) &&
      made[1] === select(w, [binary(w, wins, "|", isEarlier), i, j])
    );
  });
}

export function pairsCode(w: Terms, padding: readonly Dim[]): Code {
  return tuple(padding.flatMap((_, i) => (i % 2 ? [] : dimTuple(w, padding.slice(i, i + 2)))));
}

export const REDUCTIONS = {
  "stablehlo.reduce"(site, { dimensions }) {
    const { w, op, operands, x, type, types } = site;
    const axes = dimensions.toSorted((a, b) => a - b);
    const isFilled = axes.every((axis) => w.atLeast(x.dims[axis], 1));
    const reduced = (method: Method) => {
      const isWidened = (method === "sum" || method === "prod") && !isOwnAccumulator(x.dtype);
      if (axes.every((axis) => x.dims[axis] === 1)) return reshape(w, x, type.dims);
      const args = [...axesCode(x, axes), isWidened ? dtypeKeyword(x.dtype) : undefined];
      return w.make(method, [x], py`${x}.${method}(${args})`, type, { axes });
    };
    const method = methodOf(op.regions[0], x.dtype);
    if (method && (isFilled || (method !== "max" && method !== "min")))
      return isIdentity(w, method, operands[1])
        ? reduced(method)
        : combined(w, method, operands[1], reduced(method));
    const extreme = isFilled ? extremeOf(site, axes) : undefined;
    if (extreme) {
      const place = py`${x}.arg${extreme}(${axesCode(x, axes)})`;
      const code =
        types[1].dtype === "i64" ? place : py`${place}.astype(${dtypeCode(types[1].dtype)})`;
      return [reduced(extreme), w.plain(code, types[1], { below: x.dims[axes[0]] })];
    }
    const [inputs, inits] = [operands.slice(0, types.length), operands.slice(types.length)];
    const body = closureOf(site, op.regions[0], "combine", 2);
    return w.results(call("lax.reduce", packed(inputs), packed(inits), body, tuple(axes)), types);
  },

  "stablehlo.reduce_window"(site, window) {
    const { w, op, operands, x, type, types } = site;
    const found = methodOf(op.regions[0], x.dtype);
    const method =
      found && x.dtype !== "i1" && isIdentity(w, found, operands[1]) ? found : undefined;
    const running = method && cumulativeAxis(x.dims, slides(window));
    if (running) {
      const { axis, isReverse } = running;
      const isNumpy =
        method === "sum" && !isReverse && (isFloat(x.dtype) || isOwnAccumulator(x.dtype));
      const along = keyword("axis", axis, x.dims.length > 1);
      return w.plain(
        call(
          `${isNumpy ? "jnp" : "lax"}.cum${method}`,
          x,
          along,
          keyword("reverse", true, isReverse),
        ),
        type,
      );
    }
    const { windowDimensions, windowStrides, padding, baseDilations, windowDilations } = window;
    const [inputs, inits] = [operands.slice(0, types.length), operands.slice(types.length)];
    // JAX picks its differentiable kernels only for a start that it can see is the identity.
    const isKnown = method && method !== "prod" && isFloat(x.dtype);
    const code = call(
      "lax.reduce_window",
      packed(inputs),
      packed(isKnown ? inits.map(bare) : inits),
      isKnown
        ? `lax.${method === "sum" ? "add" : method}`
        : closureOf(site, op.regions[0], "combine", 2),
      dimTuple(w, windowDimensions),
      dimTuple(w, windowStrides),
      padding.every((amount) => amount === 0) ? '"VALID"' : pairsCode(w, padding),
      keyword(
        "base_dilation",
        tuple(baseDilations),
        baseDilations.some((by) => by !== 1),
      ),
      keyword(
        "window_dilation",
        tuple(windowDilations),
        windowDilations.some((by) => by !== 1),
      ),
    );
    return w.results(code, types);
  },

  "stablehlo.select_and_scatter"(site, { windowDimensions, windowStrides, padding }) {
    const {
      w,
      op,
      operands: [x, source, init],
      type,
    } = site;
    const method =
      methodOf(op.regions[1], type.dtype) ??
      refuse("combines values in a way that JAX's scatters do not");
    const prefers = closureOf(site, op.regions[0], "prefers");
    const settings = [
      tuple(windowDimensions),
      tuple(windowStrides),
      pairsCode(w, padding),
      dimTuple(w, source.dims),
    ];
    const places = w.plain(call(helper(w, "selected"), x, prefers, settings), {
      dtype: "i32",
      dims: source.dims,
    });
    const flat = broadcast(w, init, [product(type.dims)], []);
    const name = { sum: "add", prod: "multiply", max: "max", min: "min", any: "max", all: "min" }[
      method
    ];
    return reshape(w, w.plain(py`${flat}.at[${places}].${name}(${source})`, flat), type.dims);
  },

  "stablehlo.map": (site) =>
    site.w.plain(
      py`jnp.vectorize(${closureOf(site, site.op.regions[0], "element")})(${site.operands})`,
      site.type,
    ),
} satisfies Partial<Rules>;
