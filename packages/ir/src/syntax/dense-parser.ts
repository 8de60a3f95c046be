import { DTYPES, elementCount, realPart } from "@refinery/tensor";
import type { Attribute } from "../core/attributes.ts";
import type { StaticTensorType, TensorType, Type } from "../core/types.ts";
import { writeScalar } from "./scalars.ts";
import { fromHex } from "./strings.ts";
import { TypeParser } from "./type-parser.ts";

const HEX_FAULT = "This constant is not whole bytes of hex digits. Is it cut short?";

export class DenseParser extends TypeParser {
  resources: ReadonlyMap<string, Uint8Array> = new Map();
  /** The last constant's type as written; the attribute's own type never has a `?`. */
  denseType: Type | undefined;

  /** After the word `dense`. The type comes last, so the literal is skipped, then read. */
  protected dense(start: number): Attribute {
    if (!this.at("<")) this.expected("'<'");
    const literal = this.position + 1;
    this.skipBalanced();
    this.expect(":");
    const type = (this.denseType = this.type());
    if (type.kind === "opaque") return { kind: "opaque", text: this.since(start) };
    if (type.kind !== "tensor") return this.fail("A dense constant needs a tensor type.", start);
    const { end } = this;
    this.moveTo(literal);
    const attribute = this.at('"') ? this.hexLiteral(type, start) : this.listLiteral(type, start);
    this.expect(">");
    this.moveTo(end);
    return attribute;
  }

  /** After the word `dense_resource`. */
  protected resource(start: number): Attribute {
    this.expect("<");
    const name = this.at('"') ? this.string() : this.identifier("a resource's name");
    this.expect(">");
    this.expect(":");
    const type = (this.denseType = this.type());
    const bytes = this.resources.get(name);
    if (!bytes || type.kind !== "tensor") return { kind: "elided", name, type };
    return { ...this.packed(type, bytes, start), resource: name };
  }

  private hexLiteral(type: TensorType, start: number): Attribute {
    return this.packed(type, fromHex(this.rawString()) ?? this.fail(HEX_FAULT, start), start);
  }

  private packed(written: TensorType, bytes: Uint8Array, start: number) {
    const width = DTYPES[written.dtype].bytes;
    const type = this.completed(written, bytes.length / width, start);
    const count = elementCount(type.shape);
    if (type.dtype === "i1" && count > 1 && bytes.length === Math.ceil(count / 8)) {
      const bits = new Uint8Array(count).map((_, i) => (bytes[i >> 3] >> (i & 7)) & 1);
      return { kind: "dense", type, bytes: bits, splat: false } as const;
    }
    if (bytes.length !== count * width && bytes.length !== width) {
      this.fail(
        `This constant holds ${bytes.length} bytes, but its type needs ${count * width}.`,
        start,
      );
    }
    return { kind: "dense", type, bytes, splat: bytes.length === width } as const;
  }

  /** A splat with a `?` becomes a scalar; a lone `?` follows from the number of elements. */
  private completed(type: TensorType, count: number, start: number): StaticTensorType {
    const open = type.shape.filter((size) => size === null).length;
    if (open === 0) return type as StaticTensorType;
    if (count === 1) return { ...type, shape: [], bounds: undefined };
    const size = count / elementCount(type.shape.map((extent) => extent ?? 1));
    if (open > 1 || !Number.isInteger(size)) {
      this.fail("This constant lists its elements, so its sizes cannot be '?'.", start);
    }
    return { ...type, shape: type.shape.map((extent) => extent ?? size) };
  }

  private listLiteral(written: TensorType, start: number): Attribute {
    const part = realPart(written.dtype);
    const { lanes } = DTYPES[written.dtype];
    const width = DTYPES[part].bytes;
    let bytes = new Uint8Array(width * lanes);
    let view = new DataView(bytes.buffer);
    let length = 0;
    const scalar = (): void => {
      if (length === bytes.length) {
        const grown = new Uint8Array(2 * length);
        grown.set(bytes);
        view = new DataView((bytes = grown).buffer);
      }
      const at = this.start();
      const text = this.eatWord("true") ? "true" : this.eatWord("false") ? "false" : this.number();
      const fault = writeScalar(view, length, part, text);
      if (fault) this.fail(fault, at);
      length += width;
    };
    const shape: number[] = [];
    const nested = (axis: number): void => {
      const at = this.start();
      if (this.eat("[")) {
        if (axis >= written.shape.length)
          this.fail("This list is nested deeper than its type.", at);
        let count = 0;
        if (!this.at("]")) {
          do {
            nested(axis + 1);
            count++;
          } while (this.eat(","));
        }
        this.expect("]");
        if ((shape[axis] ??= count) !== count) this.fail("These rows differ in length.", at);
      } else if (axis > 0 && axis < written.shape.length) {
        this.expected("'['");
      } else if (lanes === 1) {
        scalar();
      } else if (this.bracketed("(", scalar).length !== 2) {
        this.fail("A complex number is written (real, imaginary).", at);
      }
    };
    const listed = this.at("[");
    if (!this.at(">")) nested(0);
    const count = length / width / lanes;
    const type =
      listed && count > 0
        ? { ...written, shape: written.shape.map((size, axis) => size ?? shape[axis]) }
        : this.completed(written, count, start);
    const fits =
      count === 0
        ? elementCount(type.shape) === 0
        : !listed || type.shape.every((size, axis) => size === shape[axis]);
    if (!fits) {
      const sizes = `[${shape.join(", ")}], but its type has [${type.shape.join(", ")}]`;
      this.fail(`This constant lists a shape of ${sizes}.`, start);
    }
    const exact = length === bytes.length ? bytes : bytes.slice(0, length);
    return { kind: "dense", type, bytes: exact, splat: count === 1 };
  }

  /** Reads the `{-# … #-}` section at the end of a file into `into`. */
  fileMetadata(into: Map<string, Uint8Array>): void {
    const entry = (depth: number): void => {
      this.checkDepth(depth, "Resources");
      const name = this.at('"') ? this.string() : this.identifier();
      this.expect(":");
      const start = this.start();
      if (this.eat("{")) this.list("}", () => entry(depth + 1));
      else if (!this.at('"')) this.identifier("a value");
      else {
        // A blob's first four bytes give its alignment.
        const text = this.rawString();
        if (text.startsWith("0x")) into.set(name, fromHex(text, 4) ?? this.fail(HEX_FAULT, start));
      }
    };
    this.expect("{-#");
    this.list("#-}", () => entry(0));
  }
}
