import { compareTensors, statistics, type Tensor } from "@refinery/tensor";
import type { Analysis } from "../../analysis/analysis.ts";
import { analyze } from "../../analysis/analyze.ts";
import { asInts, asList } from "../../core/attributes.ts";
import { Builder } from "../../build/builder.ts";
import { readFields } from "../../core/fields.ts";
import {
  calleeOf,
  type Func,
  functionsByName,
  type Module,
  type Op,
  type Region,
  type Value,
  walk,
} from "../../core/module.ts";
import { staticTensor } from "../../core/types.ts";
import { printAttribute, sameType } from "../../syntax/attribute-printer.ts";
import { attributesOf, fieldsOf, hasTrait, literalOf } from "../../ops/registry.ts";
import { tensorOf } from "../../core/sized.ts";
import { calleesOf, hasEffects } from "../../queries/effects.ts";
import { INERT, rootsOf } from "./align.ts";
import { elementOf, sameBytes } from "./constants.ts";
import { slackOf, toleranceOf } from "./fit-real.ts";

// Shows that two static modules are one program without running them, so that size costs nothing.
// Only what one has as a constant and the other computes from constants is evaluated.

/** What refinement wraps around the start of a dynamic slice. */
const WRAPPERS = /^stablehlo\.(reshape|convert|clamp|slice|concatenate)$/;

/** Functions are compared apart. A field counts by its value, since it may spell out its default. */
function sameAttributes(a: Op, b: Op): boolean {
  const fields = Object.entries(fieldsOf(a.name));
  const values = (op: Op, key: string) => readFields(fieldsOf(op.name), op)[key];
  return Object.keys({ ...a.attributes, ...b.attributes }).every((name) => {
    const [x, y] = [a.attributes[name], b.attributes[name]];
    const [key] = fields.find(([, field]) => field.name === name && field.length) ?? [];
    if (x === y || INERT.test(name) || (asList(x)?.[0] ?? x)?.kind === "symbol") return true;
    if (key) return String(values(a, key)) === String(values(b, key));
    if (x?.kind === "dense" && y?.kind === "dense") return sameBytes(x, y);
    return x !== undefined && y !== undefined && printAttribute(x) === printAttribute(y);
  });
}

class Side {
  readonly functions: ReadonlyMap<string, Func>;
  readonly makers = new Map<Value, Op>();
  /** The values that follow from constants alone. */
  readonly constants = new Set<Value>();

  constructor(module: Module) {
    this.functions = functionsByName(module);
    for (const { body } of module.functions) {
      walk(body, (op) => {
        const isConstant =
          op.regions.length === 0 &&
          calleeOf(op) === undefined &&
          !hasEffects(op) &&
          op.operands.every((value) => this.constants.has(value));
        for (const value of op.results) {
          this.makers.set(value, op);
          if (isConstant) this.constants.add(value);
        }
      });
    }
  }

  /** Past the slices that take everything. */
  source(value: Value): Value {
    for (let op = this.makers.get(value); ; op = this.makers.get(value)) {
      if (op?.name !== "stablehlo.slice" || !sameType(op.operands[0].type, value.type))
        return value;
      [value] = op.operands;
    }
  }

  /** The scalar that a start index was made of. */
  start(value: Value, index = 0): Value {
    const op = this.makers.get(value);
    if (!op || !WRAPPERS.test(op.name) || this.constants.has(value)) return value;
    if (op.name === "stablehlo.slice")
      return this.start(op.operands[0], attributesOf(op, op.name).starts[0]);
    const isJoin = op.name === "stablehlo.concatenate";
    const next = op.operands[isJoin ? index : op.name === "stablehlo.clamp" ? 1 : 0];
    return next ? this.start(next, isJoin ? 0 : index) : value;
  }

  /** A constant's ops, again in `b`. A splat gives its one element. */
  copy(b: Builder, value: Value, made: Map<Value, Value>, isWhole = false): Value {
    const op = this.makers.get(value) as Op;
    const given = literalOf(op);
    if (
      !isWhole &&
      op.name === "stablehlo.broadcast_in_dim" &&
      tensorOf(op.operands[0]).shape.length === 0
    )
      return this.copy(b, op.operands[0], made);
    if (!isWhole && given?.splat) return b.constant(elementOf(given));
    if (!made.has(value)) {
      const operands = op.operands.map((operand) => this.copy(b, operand, made, true));
      const results = b.add(
        op.name,
        operands,
        op.results.map(({ type }) => type),
        op.attributes,
      );
      op.results.forEach((result, i) => made.set(result, results[i]));
    }
    return made.get(value) as Value;
  }
}

class Matcher {
  /** Constants that are spelled differently. */
  readonly numbers: [Value, Value][] = [];
  private readonly sides: readonly [Side, Side];
  private readonly pending: [Value, Value][] = [];
  private readonly paired = new Map<Value | Op | Region, Set<Value | Op | Region>>();

  constructor(sides: readonly [Side, Side]) {
    this.sides = sides;
  }

  matches(a: Region, b: Region): boolean {
    let isSame = this.region(a, b);
    for (let next = this.pending.pop(); next && isSame; next = this.pending.pop())
      isSame = this.value(...next);
    return isSame;
  }

  private isNew<T extends Value | Op | Region>(a: T, b: T): boolean {
    const partners = this.paired.get(a) ?? new Set();
    this.paired.set(a, partners);
    return partners.size < partners.add(b).size;
  }

  private region(a: Region | undefined, b: Region | undefined): boolean {
    if (!a || a.arguments.length !== b?.arguments.length) return false;
    if (!this.isNew(a, b)) return true;
    a.arguments.forEach((value, i) => this.isNew(value, b.arguments[i]));
    const [ours, theirs] = [a, b].map(rootsOf);
    return ours.length === theirs.length && ours.every((op, i) => this.op(op, theirs[i]));
  }

  private value(first: Value, second: Value): boolean {
    const [ours, theirs] = this.sides;
    const [a, b] = [ours.source(first), theirs.source(second)];
    const [x, y] = [ours.makers.get(a), theirs.makers.get(b)];
    if (!sameType(a.type, b.type)) return false;
    if (!x || !y) return this.paired.get(a)?.has(b) === true;
    const isLiteral = x.name === "stablehlo.constant" || y.name === "stablehlo.constant";
    if (isLiteral && !(x.name === y.name && sameAttributes(x, y))) {
      if (this.isNew(a, b)) this.numbers.push([a, b]);
      return ours.constants.has(a) && theirs.constants.has(b);
    }
    return x.results.indexOf(a) === y.results.indexOf(b) && this.op(x, y);
  }

  private op(a: Op, b: Op): boolean {
    if (!this.isNew(a, b)) return true;
    const [ours, theirs] = this.sides;
    const [called, others] = [calleesOf(a), calleesOf(b)];
    if (a.name === "stablehlo.slice" && b.name === "stablehlo.dynamic_slice") {
      // Refinement makes a plain slice of one whose start it knows.
      const [whole, part] = [b.operands[0], b.results[0]].map(
        ({ type }) => staticTensor(type).shape,
      );
      const { starts, strides } = attributesOf(a, a.name);
      this.pending.push([a.operands[0], b.operands[0]]);
      return b.operands.slice(1).every((value, axis) => {
        const start = asInts(literalOf(theirs.makers.get(value)))?.[0] ?? NaN;
        const last = whole[axis] - part[axis];
        return strides[axis] === 1 && starts[axis] === Math.max(0, Math.min(start, last));
      });
    }
    const isCall = calleeOf(a) !== undefined && calleeOf(b) !== undefined;
    const isReturn = hasTrait(a, "terminator") && hasTrait(b, "terminator");
    if (!isCall && !isReturn && (a.name !== b.name || !sameAttributes(a, b))) return false;
    if (a.operands.length !== b.operands.length || called.length !== others.length) return false;
    a.operands.forEach((value, i) => {
      const isStart = a.name === "stablehlo.dynamic_slice" && i > 0;
      const other = b.operands[i];
      this.pending.push(isStart ? [ours.start(value), theirs.start(other)] : [value, other]);
    });
    return (
      a.regions.length === b.regions.length &&
      a.regions.every((region, i) => this.region(region, b.regions[i])) &&
      called.every((name, i) =>
        this.region(ours.functions.get(name)?.body, theirs.functions.get(others[i])?.body),
      )
    );
  }
}

function isSameNumber(actual: Tensor, expected: Tensor): boolean {
  const { min, max } = statistics(expected);
  const rtol = 2 * slackOf(toleranceOf(expected.dtype));
  const atol = rtol * (Math.max(Math.abs(min), Math.abs(max)) || 0);
  return compareTensors(actual, expected, { rtol, atol }).equal;
}

/** False also where it cannot tell. `evaluate` runs a module that has no arguments. */
export async function isSameProgram(
  modules: readonly [Module, Module],
  evaluate: (analysis: Analysis) => Promise<readonly Tensor[]>,
): Promise<boolean> {
  const sides = [new Side(modules[0]), new Side(modules[1])] as const;
  const matcher = new Matcher(sides);
  const [main, other] = modules.map(({ functions }) => functions[0]);
  if (!matcher.matches(main.body, other.body)) return false;
  if (matcher.numbers.length === 0) return true;
  const [b, made] = [new Builder(), new Map<Value, Value>()];
  const values = matcher.numbers.flatMap((pair) => {
    const brief = pair.map((value, k) => sides[k].copy(b, value, made));
    if (sameType(brief[0].type, brief[1].type)) return brief;
    return pair.map((value, k) => sides[k].copy(b, value, made, true));
  });
  b.add("func.return", values, []);
  const func: Func = {
    ...main,
    body: { arguments: [], ops: b.ops },
    resultTypes: values.map(({ type }) => type),
    argumentAttributes: [],
    resultAttributes: values.map(() => ({})),
  };
  const results = await evaluate(analyze({ attributes: {}, functions: [func], others: [] }));
  return matcher.numbers.every((_, i) => isSameNumber(results[2 * i], results[2 * i + 1]));
}
