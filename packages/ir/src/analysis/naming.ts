import { type Diagnostic, error } from "../core/diagnostic.ts";
import type { Span } from "../core/module.ts";
import {
  atomOf,
  constantTerm,
  floordiv,
  fromTerms,
  multiply,
  negate,
  rebuild,
  subtract,
  termsOf,
  variable,
  variablesOf,
} from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { ANY, applyInJaxTerms, applyWithin, type Ranges } from "../dims/ranges.ts";
import { formatDim, isDimensionName } from "../dims/spelling.ts";
import type { Constraint, Dimension, Shape } from "./analysis.ts";
import { guarded } from "../ops/inference/contents.ts";
import { shapeKey } from "../ops/inference/shapes.ts";
import { type Need, PLATFORM, type Solver, type Variable } from "../ops/inference/solver.ts";

/** Puts the solver's findings in the user's terms, once it is known which unknowns they choose. */
export class Naming {
  readonly diagnostics: Diagnostic[] = [];
  private readonly solver: Solver;
  private readonly names = new Map<string, string>();
  private readonly chosen = new Map<string, Variable>();
  private readonly sizes = new Map<string, Dim>();
  private readonly values = new Map<string, Dim | undefined>();
  private readonly shapes = new Map<Shape | string, Shape>();

  private readonly ranges: Ranges = (name) =>
    this.chosen.get(name)?.range ?? this.solver.variables.get(name)?.range ?? ANY;

  constructor(
    solver: Solver,
    unknowns: readonly Variable[],
    rename: Readonly<Record<string, string>> = {},
  ) {
    this.solver = solver;
    const taken = new Set(unknowns.map(({ name }) => name));
    let next = 0;
    const usual = unknowns.map(({ name, kind }) => {
      if (kind === "named") return name;
      while (taken.has(`d${next}`)) next++;
      return `d${next++}`;
    });
    const wanted = usual.map((name) => (Object.hasOwn(rename, name) ? rename[name] : name));
    const refused = wanted.find((name, i) => !isDimensionName(name) || wanted.indexOf(name) < i);
    if (refused !== undefined) {
      const message = `A dimension cannot be called '${refused}'. Give each its own name, of letters, digits and underscores.`;
      this.diagnostics.push({ ...error("dimension-name", message), severity: "warning" });
    }
    unknowns.forEach((unknown, i) => {
      const name = (refused === undefined ? wanted : usual)[i];
      this.names.set(unknown.name, name);
      this.chosen.set(name, unknown);
    });
  }

  nameOf(unknown: Variable): string | undefined {
    return this.names.get(unknown.name);
  }

  dimensions(): Dimension[] {
    return Array.from(this.chosen, ([name, { range, span }]) => ({
      name,
      min: Math.max(range[0], -(2 ** 31)),
      max: range[1],
      span,
    }));
  }

  private renamed(dim: Dim, apply: typeof applyWithin): Dim {
    const onVariable = (name: string): Dim => variable(this.names.get(name) ?? name);
    return rebuild(dim, onVariable, (kind, a, b) => apply(kind, a, b, this.ranges));
  }

  /** Whether the dimensions alone decide it. */
  private isDecided(dim: Dim): boolean {
    return [...variablesOf(dim)].every((name) => this.names.has(name) || name === PLATFORM);
  }

  size(dim: Dim): Dim {
    if (typeof dim === "number") return dim;
    let result = this.sizes.get(dim.key);
    if (result === undefined)
      this.sizes.set(dim.key, (result = this.renamed(this.solver.simplify(dim), applyInJaxTerms)));
    return result;
  }

  /** An element of an integer tensor. What is assumed of other unknowns is not enforced, so not used. */
  private value(dim: Dim): Dim | undefined {
    if (typeof dim === "number") return dim;
    if (!this.values.has(dim.key)) {
      this.values.set(
        dim.key,
        guarded(() => {
          const resolved = this.solver.resolve(dim);
          return this.isDecided(resolved) ? this.renamed(resolved, applyWithin) : undefined;
        }),
      );
    }
    return this.values.get(dim.key);
  }

  shape(shape: Shape): Shape {
    if (shape.kind === "other") return shape;
    // Equal shapes become one object, which later passes use to evaluate each only once.
    const isPlain = shape.kind === "tensor" && !shape.quantization;
    const key = isPlain ? `${shape.dtype} ${shape.contents ? "=" : ""}${shapeKey(shape)}` : shape;
    let result = this.shapes.get(key);
    if (result) return result;
    if (shape.kind === "tuple")
      result = { kind: "tuple", elements: shape.elements.map((part) => this.shape(part)) };
    else {
      const values = shape.contents?.map((dim) => this.value(dim));
      const contents = values?.every((dim) => dim !== undefined) ? values : undefined;
      result = { ...shape, shape: shape.shape.map((dim) => this.size(dim)), contents };
    }
    this.shapes.set(key, result);
    return result;
  }

  constraints(): Constraint[] {
    const all: Constraint[] = [];
    for (const [
      name,
      {
        range: [low, high],
        causes,
        kind,
      },
    ] of this.chosen) {
      const isPlain = low === -Infinity || (low === 0 && kind !== "content");
      if (!isPlain) all.push(relate(subtract(variable(name), low), ">=", causes[0]));
      if (high < Infinity) all.push(relate(subtract(high, variable(name)), ">=", causes[1]));
    }
    const needs = this.solver.needs.filter(
      ({ difference }) => this.isDecided(difference) && !variablesOf(difference).has(PLATFORM),
    );
    const own = needs.map((need) => this.constraint(need));
    // JAX asserts `mod(n, 2) == 0` a second time, as `2*floordiv(n, 2) == n`.
    const echoes = new Set(
      own.flatMap(({ left, relation, right }) => {
        const atom = relation === "==" && right === 0 ? atomOf(left) : undefined;
        if (atom?.kind !== "mod") return [];
        const whole = multiply(atom.right, floordiv(atom.left, atom.right));
        return relate(subtract(whole, atom.left), "==", undefined).text;
      }),
    );
    all.push(...own.filter(({ text }) => !echoes.has(text)));
    return [...new Map(all.map((constraint) => [constraint.text, constraint])).values()];
  }

  constraint({ difference, relation, choices, span }: Need): Constraint {
    const constraint = relate(this.size(difference), relation, span);
    const text = choices
      ?.map((pair) => pair.map((dim) => formatDim(this.size(dim))).join(" == "))
      .join(" or ");
    return text ? { ...constraint, text } : constraint;
  }
}

/** Writes `difference ~ 0` with no minus sign, and with a dimension on the left. */
function relate(
  difference: Dim,
  relation: Constraint["relation"],
  span: Span | undefined,
): Constraint {
  const offset = constantTerm(difference);
  const varying = termsOf(subtract(difference, offset));
  const gains = fromTerms(varying.filter((term) => term.coefficient > 0));
  const losses = negate(fromTerms(varying.filter((term) => term.coefficient < 0)));
  const [left, right] = gains === 0 ? [offset, losses] : [gains, subtract(losses, offset)];
  const text =
    gains === 0
      ? `${formatDim(right)} ${relation === ">=" ? "<=" : relation} ${formatDim(left)}`
      : `${formatDim(left)} ${relation} ${formatDim(right)}`;
  return { left, relation, right, text, span };
}
