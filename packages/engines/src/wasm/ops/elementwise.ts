import { attributesOf, type Direction, type Op, staticTensor } from "@refinery/ir";
import { type DType, DTYPES, elementCount } from "@refinery/tensor";
import { type Expr, Pool, type Shared, visit } from "../expr/expr.ts";
import { visitUsual, weightOf } from "../expr/weight.ts";
import type { Graph } from "../graph/graph.ts";
import { type Element, exprType, type Node, partsOf, range, type Shape } from "../graph/node.ts";
import { complexFunction } from "./complex.ts";
import { bitcast, conversion } from "./convert.ts";
import { FLOAT, isComputed, nextAfter, roundTo } from "./float.ts";
import { BOOLEAN, integerOps } from "./integer.ts";
import type { Rule } from "./site.ts";

export type ElementFunction = (...operands: Element[]) => Element;

/** An op that needs nothing but its name and its operands' type. */
export function arithmetic(name: string, dtype: DType): ElementFunction | undefined {
  const { kind } = DTYPES[dtype];
  if (kind === "complex") return complexFunction(name);
  if (kind === "float" && !isComputed(dtype)) return undefined;
  const f = (kind === "float" ? FLOAT : kind === "boolean" ? BOOLEAN : integerOps(dtype))[name];
  if (!f) return undefined;
  return ([x], y = [x]) => {
    const result = f(x, y[0]);
    return [result.type === "f32" ? roundTo(dtype, result) : result];
  };
}

/** An integer that orders floats as -NaN, -Inf, …, -0, +0, …, +Inf, +NaN. */
function totalOrderKey(x: Expr): Expr {
  const bits = x.reinterpret();
  return bits.xor(bits.binary("shr_s", x.type === "f32" ? 31 : 63).binary("shr_u", 1));
}

export function comparison(dtype: DType, direction: Direction, total: boolean): ElementFunction {
  const { kind, bits } = DTYPES[dtype];
  function holds(x: Expr, y: Expr): Expr {
    if (direction[0] === "G") [x, y] = [y, x];
    const op = direction.replace("G", "L").toLowerCase() as "eq" | "ne" | "lt" | "le";
    if (x.type === "bool") {
      const forms = {
        eq: x.xor(y).not(),
        ne: x.xor(y),
        lt: x.not().and(y),
        le: x.not().or(y),
      };
      return forms[op];
    }
    if (total && kind === "float") [x, y] = [totalOrderKey(x), totalOrderKey(y)];
    if (op === "eq" || op === "ne" || x.type[0] === "f") return x.compare(op, y);
    return x.compare(`${op}_${kind === "unsigned" && bits >= 32 ? "u" : "s"}`, y);
  }
  // Complex numbers are ordered by real part, then by imaginary part.
  return ([a, b], [c, d]) => [b ? a.eq(c).select(holds(b, d), holds(a, c)) : holds(a, c)];
}

export function choose(test: Expr, onTrue: Element, onFalse: Element): Element {
  return onTrue.map((part, i) => test.select(part, onFalse[i]));
}

/** Undefined for an op that is not elementwise, or not compiled for its types. */
export function elementFunction(op: Op): ElementFunction | undefined {
  const { name, operands, results } = op;
  if (operands.length === 0 || results.length !== 1) return undefined;
  const [from, to] = [operands[0], results[0]].map(({ type }) => staticTensor(type).dtype);
  switch (name) {
    case "chlo.next_after":
      return DTYPES[from].minifloat ? undefined : nextAfter;
    case "stablehlo.bitcast_convert":
      return bitcast(from, to);
    case "stablehlo.clamp": {
      const [maximum, minimum] = ["maximum", "minimum"].map((end) =>
        arithmetic(`stablehlo.${end}`, from),
      );
      return maximum && minimum && ((min, x, max) => minimum(maximum(x, min), max));
    }
    case "stablehlo.compare": {
      const { direction, compareType } = attributesOf(op, name);
      return comparison(from, direction, compareType === "TOTALORDER");
    }
    case "stablehlo.complex":
      return ([re], [im]) => [re, im];
    case "stablehlo.convert":
      return conversion(from, to);
    case "stablehlo.select":
      return ([test], onTrue, onFalse) => choose(test, onTrue, onFalse);
    default:
      return arithmetic(name, from);
  }
}

/**
 * Functions of this `length` are written out until a module has so many instructions of them, and
 * then called. Over many elements the call would cost more, so those have the larger budget.
 */
const INLINED = { length: 20, manyElements: 256, few: 8000, many: 60_000 };

/** Whether a long function over this shape may still be written out. */
export function hasRoomFor(graph: Graph, shape: Shape): boolean {
  return graph.inlined < (elementCount(shape) < INLINED.manyElements ? INLINED.few : INLINED.many);
}

const measures = new Map<string | undefined, { cost: number; length: number }>();

/** Found by trying `f`, once per `key` if it has one. */
function measure(key: string | undefined, f: ElementFunction, inputs: readonly Node[]) {
  if (key === undefined || !measures.has(key)) {
    const pool = new Pool();
    const args = inputs.map(({ dtype }, i) =>
      partsOf(dtype, (part) => pool.intern("state", exprType(dtype), [], `${i} ${part}`)),
    );
    const [result, found] = [f(...args), { cost: 0, length: 0 }];
    visitUsual(result, (expr) => (found.cost += weightOf(expr)));
    visit(result, () => found.length++);
    measures.set(key, found);
  }
  return measures.get(key)!;
}

/** `f` as a call, for each part, of a function of the module. */
function shared(key: string, f: ElementFunction): ElementFunction {
  return (...operands) =>
    operands[0].map(({ pool, type }, part, { length }) => {
      const define: Shared["define"] = (args) =>
        f(...range(args.length / length).map((i) => args.slice(i * length, (i + 1) * length)))[
          part
        ];
      const name = `${key} ${part}`;
      return pool.intern("shared", type, operands.flat(), name, { name, define });
    });
}

/** Scalar inputs, such as the bounds of `clamp`, are repeated. `name` stands for `f`. */
export function map(
  graph: Graph,
  name: string | undefined,
  dtype: DType,
  inputs: readonly Node[],
  f: ElementFunction,
): Node {
  const { shape } = inputs.find((input) => input.shape.length > 0) ?? inputs[0];
  const key = name && `${name} ${inputs[0].dtype} ${dtype}`;
  const { cost, length } = measure(key, f, inputs);
  const isLong = length >= INLINED.length;
  const isCalled =
    isLong && key && !hasRoomFor(graph, shape) && inputs.every((input) => input.dtype === dtype);
  if (isCalled) f = shared(key, f);
  else if (isLong) graph.inlined += length;
  return graph.node(
    { dtype, shape },
    {
      inputs,
      elementwise: true,
      cost,
      length: isCalled ? 1 : undefined,
      at: (index, r) =>
        f(...inputs.map((input) => r.read(input, input.shape.length > 0 ? index : []))),
    },
  );
}

export function convert(graph: Graph, node: Node, dtype: DType): Node | undefined {
  if (node.dtype === dtype) return node;
  const f = conversion(node.dtype, dtype);
  return f && map(graph, "stablehlo.convert", dtype, [node], f);
}

export const elementwise: Rule = ({ graph, op, operands, types }) => {
  if (op.name === "stablehlo.convert") return convert(graph, operands[0], types[0].dtype);
  const f = elementFunction(op);
  return f && map(graph, op.name, types[0].dtype, operands, f);
};
