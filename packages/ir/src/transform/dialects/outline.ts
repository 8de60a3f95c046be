import { Builder, type SizedBuilder } from "../../build/builder.ts";
import { calleeOf, type Func, type Module, type Op, type Value } from "../../core/module.ts";
import { type SizedValue, sizedValue, tensorOf } from "../../core/sized.ts";
import { rewriteRegion } from "../../build/rewrite.ts";
import type { TensorType } from "../../core/types.ts";
import { subtract, variable } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { attributesFor } from "../../ops/registry.ts";
import { calleesOf } from "../../queries/effects.ts";
import type { Requirement } from "../sized/form.ts";
import { writeSized } from "../sized/write.ts";
import { refuse } from "./settings.ts";

/** An op that is being written out in the sized form, where each `?` of an operand has a name. */
export interface Site {
  readonly b: SizedBuilder;
  readonly op: Op;
  /** The operands, of which there must be `count`. */
  readonly take: (count?: number) => SizedValue[];
  readonly declared: (result: number) => TensorType;
  /** The value of an integer operand that is a size. */
  readonly size: (operand: number) => Dim;
  /** Of numbers now, and of placeholders once they are set. */
  readonly demand: (left: Dim, relation: "==" | ">=", right: Dim, problem: string) => void;
}

export type Rule = (site: Site) => readonly Value[];
export type Rules = Readonly<Record<string, Rule>>;

function written(op: Op, operands: readonly Value[], rule: Rule): Module {
  const dimensions: string[] = [];
  const named = (): Dim => variable(dimensions[dimensions.push(`n${dimensions.length}`) - 1]);
  const args = operands.map(({ type }) =>
    type.kind === "tensor" || type.kind === "scalar"
      ? sizedValue(type, type.kind === "tensor" ? type.shape.map((size) => size ?? named()) : [])
      : refuse(op, "runs only on ranked tensors"),
  );
  const [requirements, contents] = [[] as Requirement[], new Map<number, readonly Dim[]>()];
  const site: Omit<Site, "b"> = {
    op,
    take: (count = args.length) =>
      count === args.length ? args : refuse(op, `takes ${count} operands, but has ${args.length}`),
    declared: (i) => tensorOf(op.results[i] ?? refuse(op, "has too few results")),
    size(operand) {
      if (!args[operand]) refuse(op, "has too few operands");
      if (!contents.has(operand)) contents.set(operand, [named()]);
      return contents.get(operand)![0];
    },
    demand(left, relation, right, problem) {
      const gap = subtract(left, right);
      if (typeof gap !== "number") requirements.push({ left, relation, right });
      else if (relation === "==" ? gap !== 0 : gap < 0) refuse(op, problem);
    },
  };
  const body = new Builder<SizedValue>(op).regionOn(
    args,
    (b) => rule({ ...site, b }),
    "func.return",
  );
  const func = {
    name: op.name,
    visibility: "private",
    body,
    resultTypes: [],
    argumentAttributes: [],
    resultAttributes: [],
    attributes: {},
    span: op.span,
  } as const;
  return writeSized({ functions: [func], dimensions, requirements, contents });
}

/** The functions that a translation adds to a module. */
export class Additions {
  readonly functions: Func[] = [];
  private readonly taken: Set<string>;

  constructor({ functions }: Module) {
    this.taken = new Set(functions.map(({ name }) => name));
  }

  /** Takes in a module's functions under free names. Returns the first. */
  adopt({ functions }: Module, base: string): Func {
    const names = new Map(functions.map(({ name }, i) => [name, this.fresh(i ? name : base)]));
    const rename = (name: string) => names.get(name) ?? name;
    const adopted = functions.map((func): Func => ({
      ...func,
      name: rename(func.name),
      visibility: "private",
      argumentAttributes: func.body.arguments.map(() => ({})),
      resultAttributes: func.resultTypes.map(() => ({})),
      body: rewriteRegion(func.body, (op, b) => {
        const callees = calleesOf(op).map(rename);
        if (callees.length === 0) return undefined;
        const attributes =
          calleeOf(op) === undefined
            ? attributesFor("stablehlo.custom_call", { calledComputations: callees }, op.attributes)
            : attributesFor("func.call", { callee: callees[0] });
        return b.push(calleeOf(op) ? "func.call" : op.name, op.operands, op.results, attributes);
      }),
    }));
    this.functions.push(...adopted);
    return adopted[0];
  }

  /** Writes a rule out as a function, which leaves the op's own results to a call of it. */
  outline(op: Op, operands: readonly Value[], rule: Rule, base = op.name): Func {
    return this.adopt(written(op, operands, rule), base);
  }

  private fresh(base: string): string {
    let name = base;
    for (let count = this.taken.size; this.taken.has(name); count++) name = `${base}.${count}`;
    this.taken.add(name);
    return name;
  }
}

export function call(
  b: Builder,
  { name, resultTypes }: Func,
  operands: readonly Value[],
  results: readonly Value[] = resultTypes.map((type) => ({ type })),
): readonly Value[] {
  return b.push("func.call", operands, results, attributesFor("func.call", { callee: name }));
}
