import type { Shape, TensorShape } from "./inference/shapes.ts";
import { guarded } from "./inference/contents.ts";
import type { Context } from "./inference/context.ts";
import { withoutContents } from "./inference/shapes.ts";
import { dependsOnData, hasFree } from "./inference/solver.ts";
import { field } from "../core/fields.ts";
import { CALLED, yielded } from "../core/module.ts";
import { TOKEN, type Type } from "../core/types.ts";
import { eq, same, variablesOf } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { not, select } from "../dims/logic.ts";
import { ANY, define, FAMILIES, SOME, tensor, words } from "./definition.ts";
import { checkScalar } from "./reduction.ts";
import {
  attributes,
  functionType,
  leading,
  oneType,
  operands,
  operandsInParentheses,
  operandTypes,
  resultType,
  symbol,
  text,
  usualForm,
} from "./syntax/pieces.ts";
import { whileForm } from "./syntax/regions.ts";
import { tupleIndex } from "./syntax/special.ts";

export const TOKEN_SHAPE: Shape = { kind: "other", type: TOKEN };

export function checkToken(c: Context, index: number): void {
  const shape = c.operands[index];
  c.check(
    shape.kind === "other" && shape.type.kind !== "unranked",
    `${c.nameOf(index)} must be a token`,
  );
}

/** Combines, tensor by tensor, shapes that conform to one declared type. */
function merged(
  c: Context,
  shapes: readonly Shape[],
  merge: (tensors: readonly TensorShape[]) => TensorShape,
): Shape {
  const [first] = shapes;
  if (shapes.every((shape) => shape.kind === "tuple") && first.kind === "tuple") {
    return {
      kind: "tuple",
      elements: first.elements.map((_, i) =>
        merged(
          c,
          shapes.map(({ elements }) => elements[i]),
          merge,
        ),
      ),
    };
  }
  if (!shapes.every((shape) => shape.kind === "tensor"))
    return shapes.find(({ kind }) => kind === "other") ?? first;
  c.check(
    shapes.every(({ shape }) => shape.length === shapes[0].shape.length),
    "a value must keep its number of axes",
  );
  return merge(shapes);
}

function conformAll(c: Context, shapes: readonly Shape[], role: string): Shape[] {
  const { results } = c.op;
  c.check(
    shapes.length === results.length,
    `${role} has ${shapes.length} values, but there are ${results.length} results`,
  );
  return shapes.map((shape, i) => c.conform(shape, results[i].type, `value ${i} of ${role}`));
}

/** `selector` is the number of the branch, when the sizes may settle it. */
function branches(c: Context, selector: Dim | undefined): Shape[] {
  const outcomes = c.op.regions.map((_, i) => conformAll(c, c.region(i, []), `branch ${i}`));
  const chosen = (options: readonly Dim[]): Dim | undefined => {
    if (options.every((dim) => same(dim, options[0]))) return options[0];
    if (selector === undefined || dependsOnData(selector)) return undefined;
    return guarded(() =>
      options.reduceRight((otherwise, dim, i) => select(eq(selector, i), dim, otherwise)),
    );
  };
  const merge = (all: readonly TensorShape[]): TensorShape => {
    const sizes = all[0].shape.map((_, axis) => {
      const options = all.map(({ shape }) => c.solver.simplify(shape[axis]));
      if (options.some(hasFree))
        return options.reduce((a, b) => c.equal(a, b, "the sizes that its branches return"));
      return chosen(options) ?? c.open("runtime");
    });
    const known = all
      .map(({ contents }) => contents)
      .filter((contents) => contents?.length === all[0].contents?.length);
    const values =
      known.length === all.length
        ? known[0]?.map((_, i) => chosen(known.map((contents) => contents?.[i] ?? 0)))
        : undefined;
    return tensor(all[0], sizes, values?.every((dim) => dim !== undefined) ? values : undefined);
  };
  return c.op.results.map((_, i) =>
    merged(
      c,
      outcomes.map((outcome) => outcome[i]),
      merge,
    ),
  );
}

function loop(c: Context): Shape[] {
  const body = c.op.regions[1];
  const returned = yielded(body);
  let carried = conformAll(c, c.operands, "its start").map((shape, i) =>
    returned[i] === body.arguments[i] ? shape : withoutContents(shape),
  );
  const varying = new Set<Dim>();
  for (let before = -1; before < varying.size;) {
    before = varying.size;
    const condition = c.region(0, carried);
    c.check(condition.length === 1, `its condition must return one value, not ${condition.length}`);
    checkScalar(c, condition[0], { dtype: "i1" }, "its condition");
    const next = conformAll(c, c.region(1, carried), "its body's result");
    const size = (start: Dim, end: Dim): Dim => {
      const [a, b] = [c.solver.simplify(start), c.solver.simplify(end)];
      if (same(a, b) || varying.has(start)) return start;
      const isRelated =
        [...variablesOf(a)].some((name) => variablesOf(b).has(name)) ||
        typeof a === "number" ||
        typeof b === "number";
      const grows =
        !hasFree(a) && !hasFree(b) && (isRelated || dependsOnData(a) || dependsOnData(b));
      if (!grows) return c.equal(a, b, "a size before and after its body");
      const open = c.open("runtime");
      varying.add(open);
      return open;
    };
    carried = carried.map((shape, i) =>
      merged(c, [shape, next[i]], ([start, end]) => ({
        ...start,
        shape: start.shape.map((dim, axis) => size(dim, end.shape[axis])),
      })),
    );
  }
  return carried;
}

function terminator<Name extends string>(name: Name) {
  const syntax = name === "stablehlo.return" ? [operands, attributes] : [attributes, operands];
  return define({
    name,
    traits: ["terminator"],
    operands: ANY,
    results: 0,
    syntax: [...syntax, operandTypes()],
    infer: () => [],
  });
}

/** Says where data should live, which does not change it. */
function shardingHint<Name extends string>(name: Name) {
  return define({
    name,
    operands: 1,
    keepsText: true,
    infer: (c) => c.operands[0],
  });
}

export const CONTROL = [
  ...words("func.return stablehlo.return shape.assuming_yield sdy.return").map(terminator),
  ...words("sdy.sharding_constraint sdy.reshard sdy.propagation_barrier").map(shardingHint),
  define({
    name: "func.call",
    traits: ["core"],
    attributes: { callee: field.symbol(CALLED.call) },
    operands: ANY,
    results: ANY,
    syntax: [symbol(CALLED.call), operandsInParentheses, attributes, functionType],
    infer: (c, { callee }) => c.call(callee, c.operands),
  }),
  define({
    name: "stablehlo.composite",
    attributes: {
      name: field.string("name"),
      decomposition: field.symbol(CALLED.composite),
      settings: field.optional(field.dictionary("composite_attributes")),
    },
    operands: ANY,
    results: ANY,
    regions: ANY,
    syntax: [leading("name", text), ...usualForm()],
    infer(c, { name, decomposition }) {
      c.check(
        /^[a-z_]\w*(\.[\w$]+)+$/i.test(name),
        'its name must have a namespace, as in "my.op"',
      );
      return c.call(decomposition, c.operands);
    },
  }),
  define({
    name: "stablehlo.while",
    traits: ["core"],
    operands: ANY,
    results: ANY,
    regions: 2,
    syntax: [whileForm],
    infer: loop,
  }),
  define({
    name: "stablehlo.if",
    traits: ["core"],
    operands: 1,
    results: ANY,
    regions: 2,
    infer(c) {
      const predicate = c.scalar(0, FAMILIES.boolean).contents?.[0];
      return branches(c, predicate === undefined ? undefined : not(predicate));
    },
    chooses: (predicate) => (predicate === undefined ? undefined : 1 - predicate),
  }),
  define({
    name: "stablehlo.case",
    traits: ["core"],
    operands: 1,
    results: ANY,
    regions: SOME,
    infer(c) {
      checkScalar(c, c.operands[0], { dtype: "i32" }, "its index");
      return branches(c, c.tensor(0).contents?.[0]);
    },
    chooses: (index, { regions }) =>
      index === undefined || regions[index] ? index : regions.length - 1,
  }),
  define({
    name: "stablehlo.tuple",
    operands: ANY,
    syntax: [operands, attributes, resultType],
    infer: (c) => ({ kind: "tuple", elements: c.operands }),
  }),
  define({
    name: "stablehlo.get_tuple_element",
    attributes: { index: field.int("index", "i32") },
    operands: 1,
    syntax: [operands, tupleIndex, attributes, functionType],
    infer(c, { index }) {
      const [tuple] = c.operands;
      if (tuple.kind === "other" && tuple.type.kind === "opaque") return c.declared(0, "runtime");
      if (tuple.kind !== "tuple") return c.fail("its operand must be a tuple");
      return (
        tuple.elements[index] ??
        c.fail(`its tuple has ${tuple.elements.length} elements, so none at ${index}`)
      );
    },
  }),
  define({
    name: "stablehlo.optimization_barrier",
    operands: ANY,
    results: ANY,
    syntax: [
      attributes,
      {
        parse: (p, op) => (p.eat("(") ? p.expect(")") : operands.parse(p, op)),
        print: (op, w) => (op.operands.length === 0 ? "()" : operands.print(op, w)),
      },
      operandTypes((inputs): Type[] => inputs),
    ],
    infer: (c) => c.operands,
  }),
  define({
    name: "stablehlo.create_token",
    operands: 0,
    syntax: [attributes, resultType],
    infer: () => TOKEN_SHAPE,
  }),
  define({
    name: "stablehlo.after_all",
    operands: ANY,
    syntax: [operands, attributes, oneType],
    infer(c) {
      c.operands.forEach((_, i) => checkToken(c, i));
      return TOKEN_SHAPE;
    },
  }),
];
