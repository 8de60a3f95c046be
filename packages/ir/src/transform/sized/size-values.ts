import { attr } from "../../core/attributes.ts";
import type { Builder } from "../../core/builder.ts";
import type { Value } from "../../core/module.ts";
import { keyOf, termsOf, variable } from "../../dims/arithmetic.ts";
import type { Atom, Dim, Term } from "../../dims/dim.ts";
import { formatDim } from "../../dims/spelling.ts";
import { compare, convert, join, SIZE_TYPE, sizeValue, sizeVector } from "../../passes/size-ops.ts";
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
      if (typeof dim === "number") return sizeValue(this.b, dim);
      return dim.terms
        .toReversed()
        .map((term) => this.term(term))
        .reduce((sum, term) => this.binary("add", sum, term));
    });
  }

  dimension(name: string): Value {
    return this.scalar(variable(name));
  }

  vector(dims: readonly Dim[]): Value {
    return this.once(`[${dims.map(keyOf).join()}]`, `sizes.${dims.map(spell).join(".")}`, () =>
      isFixed(dims) || dims.length === 1
        ? sizeVector(
            this.b,
            dims.map((dim) => (typeof dim === "number" ? dim : this.scalar(dim))),
          )
        : join(
            this.b,
            dims.map((dim) => this.vector([dim])),
          ),
    );
  }

  /** Stops refinement, here and upstream, unless `left` and `right` compare as said. */
  assert(left: Value, direction: "EQ" | "GE" | "NE", right: Value, message: string): void {
    this.b.add(
      "stablehlo.custom_call",
      [compare(this.b, direction, left, right), left, right],
      [],
      {
        call_target_name: attr.string("shape_assertion"),
        api_version: attr.int(2, "i32"),
        error_message: attr.string(message),
        has_side_effect: attr.bool(true),
      },
    );
  }

  binary(name: string, left: Value, right: Value): Value {
    return this.b.op(name, [left, right], SIZE_TYPE);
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
    return values.reduce((product, value) => this.binary("multiply", product, value));
  }

  private atom(atom: Atom): Value {
    if (atom.kind === "variable") return this.read(atom.name);
    const [left, right] = [this.scalar(atom.left), this.scalar(atom.right)];
    if (atom.kind === "min") return this.binary("minimum", left, right);
    if (atom.kind === "max") return this.binary("maximum", left, right);
    if (atom.kind === "div") return this.binary("divide", left, right);
    if (atom.kind === "rem") return this.binary("remainder", left, right);
    if (atom.kind === "ge" || atom.kind === "eq")
      return convert(this.b, compare(this.b, atom.kind.toUpperCase(), left, right), "i64");
    // StableHLO's division truncates, which is the floor only for a dividend that is not negative.
    const remainder = this.binary("remainder", left, right);
    const isPlain =
      typeof atom.right === "number" &&
      atom.right > 0 &&
      termsOf(atom.left).every(
        ({ coefficient, factors }) =>
          coefficient > 0 && factors.every(({ kind }) => kind === "variable"),
      );
    if (isPlain) return atom.kind === "mod" ? remainder : this.binary("divide", left, right);
    const modulus = this.binary("remainder", this.binary("add", remainder, right), right);
    return atom.kind === "mod"
      ? modulus
      : this.binary("divide", this.binary("subtract", left, modulus), right);
  }
}

/** As far as an SSA name can say it: `n-1`, `3n`. */
function spell(dim: Dim): string {
  return formatDim(dim)
    .replaceAll(" + ", "_plus_")
    .replaceAll("^", "_pow_")
    .replace(/[ *]/g, "")
    .replace(/[^\w-]+/g, "_");
}
