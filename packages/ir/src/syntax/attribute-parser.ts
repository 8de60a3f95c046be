import { DTYPES, isDType, isFloat } from "@refinery/tensor";
import { attr, type Attribute, type Attributes } from "../core/attributes.ts";
import type { Location } from "../core/module.ts";
import { scalarType } from "../core/types.ts";
import { parseConvolutionLayout } from "./convolution-layout.ts";
import { DenseParser } from "./dense-parser.ts";
import { integerLiteral, readFloat, writeScalar } from "./scalars.ts";

const words = (text: string): string[] => text.split(" ");

/** The attributes that are read field by field, with the fields that each may have. */
const STRUCTS = new Map(
  Object.entries({
    "stablehlo.gather": words(
      "offset_dims collapsed_slice_dims operand_batching_dims start_indices_batching_dims start_index_map index_vector_dim",
    ),
    "stablehlo.scatter": words(
      "update_window_dims inserted_window_dims input_batching_dims scatter_indices_batching_dims scatter_dims_to_operand_dims index_vector_dim",
    ),
    "stablehlo.dot": words(
      "lhs_batching_dimensions rhs_batching_dimensions lhs_contracting_dimensions rhs_contracting_dimensions",
    ),
    "chlo.ragged_dot": words(
      "lhs_batching_dimensions rhs_batching_dimensions lhs_contracting_dimensions rhs_contracting_dimensions lhs_ragged_dimensions rhs_group_dimensions",
    ),
    "stablehlo.conv": words(
      "input_batch_dimension input_feature_dimension input_spatial_dimensions kernel_input_feature_dimension kernel_output_feature_dimension kernel_spatial_dimensions output_batch_dimension output_feature_dimension output_spatial_dimensions",
    ),
    "stablehlo.dot_algorithm": words(
      "lhs_precision_type rhs_precision_type accumulation_type lhs_component_count rhs_component_count num_primitive_operations allow_imprecise_accumulation",
    ),
    "stablehlo.channel_handle": words("handle type"),
    "stablehlo.output_operand_alias": words(
      "output_tuple_indices operand_index operand_tuple_indices",
    ),
    "stablehlo.result_accuracy": words("atol rtol ulps mode"),
  }),
);

export function structFields(name: string): readonly string[] | undefined {
  return STRUCTS.get(name);
}

const ENUM = /<\s*[a-z_]+\s+[A-Z][A-Z_\d]*\s*>/y;
const UNKNOWN: Location = { kind: "unknown" };
/** Python stacks chain through aliases; past this the oldest frames are let go. */
const MAX_LOCATION_CHAIN = 1000;

export class AttributeParser extends DenseParser {
  private readonly aliases = new Map<string, Attribute>();
  /** Aliases may be defined after their use, so each starts as an object to fill in. */
  private readonly locations = new Map<string, Location>();
  private readonly chainLengths = new Map<string, number>();
  private chainLength = 0;

  /** `#name = …` or `!name = …` at the top of a file. */
  aliasDefinition(): void {
    const sigil = this.at("!") ? "!" : "#";
    const name = this.sigilName(sigil, "an alias");
    this.expect("=");
    const start = this.start();
    if (sigil === "!") {
      this.typeAliases.set(name, this.type());
    } else if (this.eatWord("loc")) {
      this.chainLength = 0;
      const location = this.locationInParentheses(true);
      if (this.chainLengths.has(name)) return;
      const tooLong = this.chainLength > MAX_LOCATION_CHAIN;
      this.chainLengths.set(name, tooLong ? 0 : this.chainLength);
      Object.assign(this.locationAlias(name), tooLong ? UNKNOWN : location);
    } else {
      this.aliases.set(name, this.attribute());
      this.aliasTexts.set(name, this.since(start));
    }
  }

  attribute(depth = 0): Attribute {
    this.checkDepth(depth, "Attributes");
    const start = this.start();
    if (this.atNumber()) return this.numberAttribute(start);
    if (this.at('"')) {
      const value = attr.string(this.string());
      if (!this.eat(":")) return value;
      this.type();
      return { kind: "opaque", text: this.since(start) };
    }
    if (this.at("[")) return attr.list(this.bracketed("[", () => this.attribute(depth + 1)));
    if (this.at("{")) return attr.dictionary(this.dictionary({}, depth + 1));
    if (this.at("#")) return this.dialectAttribute(start, depth);
    if (this.at("@")) {
      const name = this.symbol();
      if (!this.at("::")) return attr.symbol(name);
      while (this.eat("::")) this.symbol();
      return { kind: "opaque", text: this.since(start) };
    }
    if (this.eatWord("dense")) return this.dense(start);
    if (this.eatWord("array")) return this.denseArray(start);
    if (this.atType()) return { kind: "type", type: this.type() };
    const word = this.identifier("an attribute's value");
    if (word === "true" || word === "false") return attr.bool(word === "true");
    if (word === "unit") return { kind: "unit" };
    if (word === "dense_resource") return this.resource(start);
    if (!this.at("<") && !this.at("(") && !this.at("[")) {
      this.fail(`'${word}' is not a value. Text needs quotes.`, start);
    }
    this.skipBalanced();
    if (word === "distinct") this.skipBalanced();
    if (this.eat(":")) this.type();
    return { kind: "opaque", text: this.since(start) };
  }

  /** Adds the entries of the `{…}` that comes next to `into`. */
  dictionary(into: Record<string, Attribute>, depth = 0): Attributes {
    this.bracketed("{", () => {
      const start = this.start();
      const name = this.at('"') ? this.string() : this.identifier("an attribute's name");
      if (Object.hasOwn(into, name)) this.fail(`'${name}' is given twice.`, start);
      if (name === "__proto__") this.fail("An attribute cannot be named __proto__.", start);
      into[name] = this.eat("=") ? this.attribute(depth) : { kind: "unit" };
    });
    return into;
  }

  integers(): number[] {
    return this.bracketed("[", () => this.integer());
  }

  /** The `<field = value, …>` of a struct; `open` is false when its `<` is already read. */
  struct(name: string, depth = 0, open = true): Attribute {
    const known = STRUCTS.get(name) ?? [];
    const fields: Record<string, Attribute> = {};
    if (open) this.expect("<");
    while (!this.eat(">")) {
      const start = this.start();
      const field = this.identifier("a field's name or '>'");
      if (!known.includes(field)) {
        this.fail(`#${name} has no '${field}'. It has ${known.join(", ")}.`, start);
      }
      if (Object.hasOwn(fields, field)) this.fail(`'${field}' is given twice.`, start);
      this.expect("=");
      fields[field] = this.at("[") ? attr.ints(this.integers()) : this.attribute(depth + 1);
      if (!this.eat(",") && !this.at(">")) this.expected("',' or '>'");
    }
    return attr.struct(name, fields);
  }

  /** A trailing `loc(…)`, if there is one. */
  location(): Location | undefined {
    return this.eatWord("loc") ? this.locationInParentheses(false) : undefined;
  }

  private locationInParentheses(inAlias: boolean): Location {
    this.expect("(");
    const location = this.locationBody(inAlias, 0);
    this.expect(")");
    return location;
  }

  private locationAlias(name: string): Location {
    let location = this.locations.get(name);
    if (!location) this.locations.set(name, (location = { kind: "unknown" }));
    return location;
  }

  private locationBody(inAlias: boolean, depth: number): Location {
    if (this.at("#")) {
      const name = this.sigilName("#", "a location");
      if (!inAlias) return this.locationAlias(name);
      // One alias may use only earlier ones, which rules out cycles.
      const length = this.chainLengths.get(name);
      if (length === undefined) return UNKNOWN;
      this.chainLength = Math.max(this.chainLength, length + depth);
      return this.locationAlias(name);
    }
    this.checkDepth(depth, "Locations");
    const inner = (): Location => this.locationBody(inAlias, depth + 1);
    if (this.eatWord("unknown")) return UNKNOWN;
    if (this.eatWord("callsite")) {
      this.expect("(");
      const callee = inner();
      this.expectWord("at");
      const caller = inner();
      this.expect(")");
      return { kind: "callsite", callee, caller };
    }
    if (this.eatWord("fused")) {
      if (!this.at("<")) return { kind: "fused", parts: this.bracketed("[", inner) };
      const start = this.position;
      this.skipBalanced();
      const metadata = this.since(start).slice(1, -1);
      return { kind: "fused", metadata, parts: this.bracketed("[", inner) };
    }
    const name = this.string();
    if (this.eat(":")) return this.fileLocation(name);
    if (!this.eat("(")) return { kind: "name", name };
    const child = inner();
    this.expect(")");
    return { kind: "name", name, child };
  }

  private fileLocation(file: string): Location {
    const line = this.integer();
    const column = this.eat(":") ? this.integer() : 0;
    if (!this.eatWord("to")) return { kind: "file", file, line, column };
    const endLine = this.at(":") ? line : this.integer();
    this.expect(":");
    return { kind: "file", file, line, column, endLine, endColumn: this.integer() };
  }

  private numberAttribute(start: number): Attribute {
    const text = this.number();
    const whole = integerLiteral(text);
    const type = this.eat(":") ? this.type() : scalarType(whole === undefined ? "f64" : "i64");
    if (type.kind !== "scalar" || DTYPES[type.dtype].lanes === 2) {
      if (whole !== undefined) return { kind: "int", value: whole, type };
      return { kind: "opaque", text: this.since(start) };
    }
    const view = new DataView(new ArrayBuffer(8));
    const fault = writeScalar(view, 0, type.dtype, text);
    if (fault) this.fail(fault, start);
    if (isFloat(type.dtype) || whole === undefined) {
      return { kind: "float", value: readFloat(view, 0, type.dtype), dtype: type.dtype };
    }
    return type.dtype === "i1" ? attr.bool(whole !== 0n) : { kind: "int", value: whole, type };
  }

  private denseArray(start: number): Attribute {
    this.expect("<");
    const dtype = this.identifier("an element type");
    if (!isDType(dtype)) return this.fail(`'${dtype}' is not an element type.`, start);
    this.eat(":");
    const values = this.list(">", () => {
      return this.eatWord("true") ? 1 : this.eatWord("false") ? 0 : Number(this.number());
    });
    // What a double would round, or cannot spell, is kept as written.
    if (isFloat(dtype) || !values.every(Number.isSafeInteger)) {
      return { kind: "opaque", text: this.since(start) };
    }
    return { kind: "array", dtype, values };
  }

  private dialectAttribute(start: number, depth: number): Attribute {
    const written = this.sigilName("#", "an attribute");
    const alias = this.aliases.get(written);
    if (alias) return alias;
    const name = written.replace(/^mhlo\b/, "stablehlo");
    if (name === "stablehlo.conv") {
      this.expect("<");
      if (this.eatWord("raw")) return this.struct(name, depth, false);
      const layout = parseConvolutionLayout(this);
      this.expect(">");
      return layout;
    }
    if (STRUCTS.has(name)) return this.struct(name, depth);
    const choice = name === "stablehlo" || name === "chlo" ? this.match(ENUM) : undefined;
    if (choice !== undefined) {
      const [kind, value] = choice.slice(1, -1).trim().split(/\s+/);
      return attr.enum(`${name}.${kind}`, value);
    }
    if (/^stablehlo\.(result_accuracy_mode|rng_distribution|rng_algorithm)$/.test(name)) {
      return attr.enum(name, this.bracketed("<", () => this.identifier()).join());
    }
    if (this.text[this.position] === "<") this.skipBalanced();
    else if (!name.includes(".")) this.fail(`#${name} is not defined above.`, start);
    if (name.startsWith("vhlo.") && this.eat(":")) this.type();
    return { kind: "opaque", text: this.since(start) };
  }
}
