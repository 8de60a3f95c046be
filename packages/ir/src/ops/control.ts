import type { Shape, TensorShape } from "../analysis/analysis.ts";
import { guarded } from "../analysis/contents.ts";
import type { Context } from "../analysis/context.ts";
import { withoutContents } from "../analysis/shapes.ts";
import { dependsOnData, hasFree } from "../analysis/solver.ts";
import { asString } from "../core/attributes.ts";
import { yielded } from "../core/module.ts";
import { TOKEN, type Type } from "../core/types.ts";
import { eq, same, variablesOf } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { not, select } from "../dims/logic.ts";
import { ANY, FAMILIES, type OpDef, SOME, tensor } from "./definition.ts";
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

function terminator(name: string): OpDef {
  const syntax = name === "stablehlo.return" ? [operands, attributes] : [attributes, operands];
  return { name, operands: ANY, results: 0, syntax: [...syntax, operandTypes()], infer: () => [] };
}

const symbolIn = (c: Context, name: string): string =>
  asString(c.op.attributes[name]) ?? c.fail(`needs '${name}'`);

/** Says where data should live, which does not change it. */
function shardingHint(name: string): OpDef {
  return {
    name,
    operands: 1,
    keepsText: true,
    infer: (c) => c.operands[0],
    refine: ({ op }) => op.operands,
  };
}

export const CONTROL: readonly OpDef[] = [
  ...["func.return", "stablehlo.return", "shape.assuming_yield"].map(terminator),
  ...["sdy.sharding_constraint", "sdy.reshard", "sdy.propagation_barrier"].map(shardingHint),
  {
    name: "func.call",
    operands: ANY,
    results: ANY,
    syntax: [symbol("callee"), operandsInParentheses, attributes, functionType],
    infer: (c) => c.call(symbolIn(c, "callee"), c.operands),
  },
  {
    name: "stablehlo.composite",
    operands: ANY,
    results: ANY,
    regions: ANY,
    syntax: [leading("name", text), ...usualForm()],
    infer(c) {
      c.check(
        /^[a-z_]\w*(\.[\w$]+)+$/i.test(symbolIn(c, "name")),
        'its name must have a namespace, as in "my.op"',
      );
      return c.call(symbolIn(c, "decomposition"), c.operands);
    },
  },
  {
    name: "stablehlo.while",
    operands: ANY,
    results: ANY,
    regions: 2,
    syntax: [whileForm],
    infer: loop,
  },
  {
    name: "stablehlo.if",
    operands: 1,
    results: ANY,
    regions: 2,
    infer(c) {
      const predicate = c.scalar(0, FAMILIES.boolean).contents?.[0];
      return branches(c, predicate === undefined ? undefined : not(predicate));
    },
    chooses: (predicate) => (predicate === undefined ? undefined : 1 - predicate),
  },
  {
    name: "stablehlo.case",
    operands: 1,
    results: ANY,
    regions: SOME,
    infer(c) {
      checkScalar(c, c.operands[0], { dtype: "i32" }, "its index");
      return branches(c, c.tensor(0).contents?.[0]);
    },
    chooses: (index, { regions }) =>
      index === undefined || regions[index] ? index : regions.length - 1,
  },
  {
    name: "stablehlo.tuple",
    operands: ANY,
    syntax: [operands, attributes, resultType],
    infer: (c) => ({ kind: "tuple", elements: c.operands }),
  },
  {
    name: "stablehlo.get_tuple_element",
    operands: 1,
    syntax: [operands, tupleIndex, attributes, functionType],
    infer(c) {
      const [[tuple], index] = [c.operands, c.int("index")];
      if (tuple.kind === "other" && tuple.type.kind === "opaque") return c.declared(0, "runtime");
      if (tuple.kind !== "tuple") return c.fail("its operand must be a tuple");
      return (
        tuple.elements[index] ??
        c.fail(`its tuple has ${tuple.elements.length} elements, so none at ${index}`)
      );
    },
  },
  {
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
  },
  {
    name: "stablehlo.create_token",
    operands: 0,
    syntax: [attributes, resultType],
    infer: () => TOKEN_SHAPE,
  },
  {
    name: "stablehlo.after_all",
    operands: ANY,
    syntax: [operands, attributes, oneType],
    infer(c) {
      c.operands.forEach((_, i) => checkToken(c, i));
      return TOKEN_SHAPE;
    },
  },
];
