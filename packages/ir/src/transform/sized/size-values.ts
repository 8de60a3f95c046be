import type { Builder } from "../../build/builder.ts";
import type { Value } from "../../core/module.ts";
import { keyOf, termsOf, variable } from "../../dims/arithmetic.ts";
import type { Atom, Dim, Term } from "../../dims/dim.ts";
import { formatDim } from "../../dims/spelling.ts";
import { attributesFor } from "../../ops/registry.ts";
import { isFixed } from "./form.ts";

/** Computes Dims at the top of a function, each once, under names that say what they are. */
export class SizeValues {
  readonly b: Builder;
  private readonly known = new Map<string, Value>();
  private readonly read: (name: string) => Value;

  constructor(b: Builder, read: (name: string) => Value) {
    this.b = b;
    this.read = read;
  }

  scalar(dim: Dim): Value {
    return this.once(keyOf(dim), spell(dim), () => {
      if (typeof dim === "number") return this.b.size(dim);
      return dim.terms
        .toReversed()
        .map((term) => this.term(term))
        .reduce((sum, term) => this.b.math("add", sum, term));
    });
  }

  dimension(name: string): Value {
    return this.scalar(variable(name));
  }

  vector(dims: readonly Dim[]): Value {
    return this.once(`[${dims.map(keyOf).join()}]`, `sizes.${dims.map(spell).join(".")}`, () => {
      if (isFixed(dims)) return this.b.shapeTensor(dims);
      if (dims.length === 1) return this.b.reshape(this.scalar(dims[0]), [1]);
      return this.b.concatenate(
        dims.map((dim) => this.vector([dim])),
        0,
      );
    });
  }

  /** Stops refinement, here and upstream, unless `left` and `right` compare as said. */
  assert(left: Value, direction: "EQ" | "GE" | "NE", right: Value, message: string): void {
    const call = {
      target: "shape_assertion",
      apiVersion: 2,
      errorMessage: message,
      hasSideEffect: true,
    };
    const operands = [this.b.compare(direction, left, right), left, right];
    this.b.push(
      "stablehlo.custom_call",
      operands,
      [],
      attributesFor("stablehlo.custom_call", call),
    );
  }

  private once(key: string, name: string, make: () => Value): Value {
    let value = this.known.get(key);
    if (!value) {
      this.known.set(key, (value = make()));
      // The value is still this builder's own, so naming it changes nothing that others hold.
      if (!value.name && name && name.length <= 32)
        Object.assign(value, { name: /^[a-z]/i.test(name) ? name : `size.${name}` });
    }
    return value;
  }

  private term({ coefficient, factors }: Term): Value {
    const values = factors.map((atom) => this.once(`atom ${atom.key}`, "", () => this.atom(atom)));
    if (coefficient !== 1 || values.length === 0) values.push(this.scalar(coefficient));
    return values.reduce((product, value) => this.b.math("multiply", product, value));
  }

  private atom(atom: Atom): Value {
    if (atom.kind === "variable") return this.read(atom.name);
    const [left, right] = [this.scalar(atom.left), this.scalar(atom.right)];
    if (atom.kind === "min") return this.b.math("minimum", left, right);
    if (atom.kind === "max") return this.b.math("maximum", left, right);
    if (atom.kind === "div") return this.b.math("divide", left, right);
    if (atom.kind === "rem") return this.b.math("remainder", left, right);
    if (atom.kind === "ge" || atom.kind === "eq")
      return this.b.convert(this.b.compare(atom.kind === "ge" ? "GE" : "EQ", left, right), "i64");
    // StableHLO's division truncates, which is the floor only for a dividend that is not negative.
    const remainder = this.b.math("remainder", left, right);
    if (isNatural(atom))
      return atom.kind === "mod" ? remainder : this.b.math("divide", left, right);
    const modulus = this.b.math("remainder", this.b.math("add", remainder, right), right);
    return atom.kind === "mod"
      ? modulus
      : this.b.math("divide", this.b.math("subtract", left, modulus), right);
  }
}

/** Whether it is a dimension, or divides a sum of products of such atoms by a positive number. */
function isNatural(atom: Atom): boolean {
  if (atom.kind === "variable") return true;
  const isDivision = atom.kind === "floordiv" || atom.kind === "mod";
  return (
    isDivision &&
    typeof atom.right === "number" &&
    atom.right > 0 &&
    termsOf(atom.left).every(
      ({ coefficient, factors }) => coefficient > 0 && factors.every(isNatural),
    )
  );
}

/** As far as an SSA name can say it: `n-1`, `3n`. */
function spell(dim: Dim): string {
  return formatDim(dim)
    .replaceAll(" + ", "_plus_")
    .replaceAll("^", "_pow_")
    .replace(/[ *]/g, "")
    .replace(/[^\w-]+/g, "_");
}
