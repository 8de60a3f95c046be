import { type DType, integerRange, isDType, isFloat, isInteger } from "@refinery/tensor";
import { LIMITS } from "../core/limits.ts";
import { type Element, type Extent, type FunctionType, TOKEN, type Type } from "../core/types.ts";
import { Scanner } from "./scanner.ts";

const SIMPLE_TENSOR = /tensor<[\w?]+(?:<\w+>)?>/y;
const EXTENT = /(?:\d+|\?)\s*x/y;
const BUILTIN = /^(?:none|tf32|f80|f128|[su]?i\d+|memref|vector|complex)$/;
const BOUNDS =
  /^#(?:stablehlo|mhlo)\.(?:bounds<(.*)>|type_extensions<\s*bounds\s*=\s*\[(.*)\]\s*>)$/s;
const NUMPY_NAMES = /^(float|int|uint|bfloat|F|I)(\d+)$/;

export class TypeParser extends Scanner {
  readonly typeAliases = new Map<string, Type>();
  /** The text of each attribute alias, for encodings that are kept as written. */
  readonly aliasTexts = new Map<string, string>();
  /** Most types are written thousands of times. */
  private readonly known = new Map<string, Type>();

  type(depth = 0): Type {
    const start = this.start();
    const simple = this.match(SIMPLE_TENSOR);
    if (simple === undefined) return this.anyType(depth);
    let type = this.known.get(simple);
    if (!type) {
      this.moveTo(start);
      this.known.set(simple, (type = this.anyType(depth)));
    }
    return type;
  }

  typeList(): Type[] {
    const types = [this.type()];
    while (this.eat(",")) types.push(this.type());
    return types;
  }

  /** One type, or any number in parentheses. */
  resultTypes(depth = 0): Type[] {
    return this.eat("(") ? this.list(")", () => this.type(depth)) : [this.type(depth)];
  }

  functionType(depth = 0): FunctionType {
    const inputs = this.bracketed("(", () => this.type(depth));
    this.expect("->");
    return { kind: "function", inputs, results: this.resultTypes(depth) };
  }

  protected atType(): boolean {
    if (this.at("(") || this.at("!")) return true;
    if (!this.atIdentifier()) return false;
    const { position, end } = this;
    const name = this.identifier();
    Object.assign(this, { position, end });
    return name === "tensor" || name === "tuple" || isDType(name) || BUILTIN.test(name);
  }

  private anyType(depth: number): Type {
    this.checkDepth(depth, "Types");
    const start = this.start();
    if (this.at("(")) return this.functionType(depth + 1);
    if (this.at("!")) return this.dialectType(start);
    const name = this.identifier("a type, such as tensor<3xf64>");
    if (name === "tensor") return this.tensorType(start, depth + 1);
    if (name === "tuple") {
      return { kind: "tuple", elements: this.bracketed("<", () => this.type(depth + 1)) };
    }
    if (isDType(name)) return { kind: "scalar", dtype: name };
    if (!BUILTIN.test(name)) {
      const [, family, bits] = NUMPY_NAMES.exec(name) ?? [];
      const prefix = { uint: "ui", bfloat: "bf" }[family] ?? family?.[0].toLowerCase();
      const hint = family ? `Write ${prefix}${bits}.` : "Types look like tensor<?x3xf64>.";
      this.fail(`'${name}' is not a type. ${hint}`, start);
    }
    if (this.at("<")) this.skipBalanced();
    const text = this.since(start);
    const compact = text.replace(/\s/g, "");
    return isDType(compact) ? { kind: "scalar", dtype: compact } : { kind: "opaque", text };
  }

  private dialectType(start: number): Type {
    const name = this.sigilName("!", "a type");
    if (name === "stablehlo.token" || name === "mhlo.token") return TOKEN;
    const alias = this.typeAliases.get(name);
    if (alias) return alias;
    if (this.text[this.position] === "<") this.skipBalanced();
    else if (!name.includes(".") || name.startsWith("stablehlo.")) {
      this.fail(`The type !${name} is not defined.`, start);
    }
    return { kind: "opaque", text: this.since(start) };
  }

  private tensorType(start: number, depth: number): Type {
    this.expect("<");
    const unranked = this.eat("*");
    if (unranked) this.expect("x");
    const shape: Extent[] = [];
    for (let extent; !unranked && (extent = this.match(EXTENT));) {
      const size = extent[0] === "?" ? null : parseInt(extent, 10);
      if (size !== null && !Number.isSafeInteger(size)) {
        this.fail("This size is too large: the limit is 2^53 - 1.", start);
      }
      if (shape.push(size) > LIMITS.rank) {
        this.fail(`A tensor may have at most ${LIMITS.rank} axes.`, start);
      }
    }
    const element = this.element(depth);
    const encoding = this.eat(",") ? this.encoding() : undefined;
    this.expect(">");
    if (!element) return { kind: "opaque", text: this.since(start) };
    if (unranked) return { kind: "unranked", ...element };
    if (encoding === undefined) return { kind: "tensor", ...element, shape };
    const listed = BOUNDS.exec(encoding);
    if (!listed) return { kind: "tensor", ...element, shape, encoding };
    const bounds = ((listed[1] ?? listed[2]).match(/-?\d+|\?/g) ?? []).map((bound) => {
      return bound === "?" || bound[0] === "-" ? null : Number(bound);
    });
    if (bounds.length !== shape.length || bounds.some((b, i) => b !== null && shape[i] !== null)) {
      this.fail("Bounds take one entry per axis, and a number only where the size is '?'.", start);
    }
    return { kind: "tensor", ...element, shape, bounds };
  }

  private encoding(): string {
    const start = this.start();
    if (this.at('"')) this.rawString();
    else if (this.atNumber()) this.match(/[^>]{1,40}/y);
    else {
      const name = this.at("#") ? this.sigilName("#", "an encoding") : "";
      if (this.aliasTexts.has(name)) return this.aliasTexts.get(name) ?? "";
      if (this.at("<") || this.at("{") || this.at("[")) this.skipBalanced();
    }
    return this.since(start);
  }

  /** Undefined for an element type that no engine knows. */
  private element(depth: number): Element | undefined {
    const start = this.start();
    if (this.eatWord("!quant.uniform")) return this.quantized(start);
    if (/^[A-Za-z]\w{0,20}?x(?:\d+x|\?x)*(?:b?f|u?i)\d/.test(this.text.slice(start, start + 40))) {
      this.identifier();
      this.fail("A size is a number or '?'. Write '?' here; you can name it afterwards.", start);
    }
    const type = this.anyType(depth);
    if (type.kind === "scalar") return { dtype: type.dtype };
    if (type.kind !== "opaque") this.fail("A tensor's elements must be numbers.", start);
    if (!type.text.startsWith("!quant.uniform<")) return undefined;
    return new TypeParser(type.text).element(depth);
  }

  private quantized(start: number): Element {
    this.expect("<");
    const dtype = this.identifier("a storage type").replace(/^u(?=\d)/, "ui") as DType;
    if (!isDType(dtype) || !isInteger(dtype)) this.fail("Quantized storage is an integer.", start);
    let [min, max] = integerRange(dtype).map(Number);
    if (this.eat("<")) {
      min = this.integer();
      this.expect(":");
      max = this.integer();
      this.expect(">");
    }
    this.expect(":");
    const expressed = this.identifier("a float type");
    if (!isDType(expressed) || !isFloat(expressed)) this.fail("Expected a float type.", start);
    const dimension = this.eat(":") ? this.integer() : null;
    this.expect(",");
    const pair = (): number[] => [Number(this.number()), this.eat(":") ? this.integer() : 0];
    const pairs = dimension === null ? [pair()] : this.bracketed("{", pair);
    this.expect(">");
    const scales = pairs.map(([scale]) => scale);
    if (!scales.every((scale) => scale > 0 && Number.isFinite(scale))) {
      this.fail("Quantization scales must be positive.", start);
    }
    const zeroPoints = pairs.map(([, zeroPoint]) => zeroPoint);
    return { dtype, quantization: { expressed, min, max, dimension, scales, zeroPoints } };
  }
}
