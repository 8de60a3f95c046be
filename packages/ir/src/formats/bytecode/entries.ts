import { InputError } from "@refinery/tensor";
import type { Attribute } from "../../core/attributes.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Location } from "../../core/module.ts";
import type { Extent, Type } from "../../core/types.ts";
import { stringFromBytes } from "../../syntax/strings.ts";
import type { Container, Entry } from "./container.ts";
import { Cursor, Unreadable } from "./cursor.ts";

/** Bytecode keeps locations in its table of attributes. */
export type Decoded = Attribute | { readonly kind: "location"; readonly location: Location };

/** `!quant.uniform` is a type of its own in MLIR, and part of the tensor type here. */
export type DecodedType = Type | { readonly kind: "quantized"; readonly element: QuantizedElement };
type QuantizedElement = Pick<Extract<Type, { kind: "tensor" }>, "dtype" | "quantization">;

/** How a dialect encodes its attributes and types, by the code that each starts with. */
export interface Codec {
  readonly attributes: Readonly<Record<number, (r: EntryReader) => Decoded>>;
  readonly types: Readonly<Record<number, (r: EntryReader) => DecodedType>>;
}

interface Resolved<T> {
  readonly value: T;
  readonly depth: number;
  /** About how long it is when written out. Entries share parts, so this can dwarf the file. */
  readonly weight: number;
}

const DYNAMIC = -(2n ** 63n);

/** Reads one entry, or the ops, and follows references to other entries. */
export class EntryReader extends Cursor {
  readonly entries: Entries;
  depth = 0;
  weight = 0;

  constructor(entries: Entries, at: number, end: number) {
    super(entries.container.file, at, end);
    this.entries = entries;
  }

  private use<T>({ value, depth, weight }: Resolved<T>): T {
    this.depth = Math.max(this.depth, depth + 1);
    this.weight += weight;
    return value;
  }

  attribute(index = this.varint()): Attribute {
    const value = this.use(this.entries.attribute(this, index));
    return value.kind === "location" ? { kind: "opaque", text: "loc(unknown)" } : value;
  }

  optionalAttribute(): Attribute | undefined {
    const [index, present] = this.flagged();
    return present ? this.attribute(index) : undefined;
  }

  /** Locations are printed once each, however often they are used, so they add no weight. */
  location(): Location {
    const value = this.use({ ...this.entries.attribute(this, this.varint()), weight: 0 });
    return value.kind === "location" ? value.location : { kind: "unknown" };
  }

  elementType(index = this.varint()): DecodedType {
    return this.use(this.entries.type(this, index));
  }

  type(index = this.varint()): Type {
    const type = this.elementType(index);
    return type.kind === "quantized" ? this.damaged("a quantized type is outside a tensor") : type;
  }

  types(): Type[] {
    return this.list(() => this.type());
  }

  string(): string {
    const text = this.pick(this.entries.container.strings);
    this.weight += text.length;
    return text;
  }

  stringAttribute(): string {
    const attribute = this.attribute();
    return attribute.kind === "string" ? attribute.value : this.damaged("a name is not a string");
  }

  ints(): number[] {
    return this.list(() => this.signed());
  }

  extents(): Extent[] {
    const extents = this.list(() => {
      const size = this.signedBig();
      if (size < 0n && size !== DYNAMIC) this.damaged("a size is negative");
      return size === DYNAMIC ? null : this.exact(size);
    });
    if (extents.length <= LIMITS.rank) return extents;
    throw new InputError(`a tensor has ${extents.length} axes; the limit is ${LIMITS.rank}.`);
  }

  blob(): Uint8Array {
    return this.bytes(this.varint());
  }
}

export function tooDeep(): InputError {
  return new InputError(`it nests more than ${LIMITS.nesting} levels deep, which is the limit.`);
}

/** Past this, an entry's own bytes are a constant's, which is folded rather than written out. */
const MAX_OWN_WEIGHT = 64;

/** The attributes and types of a file, each decoded on first use. */
export class Entries {
  readonly container: Container;
  private readonly codecs: ReadonlyMap<string, Codec>;
  private readonly attributes = new Map<number, Resolved<Decoded>>();
  private readonly types = new Map<number, Resolved<DecodedType>>();
  private open = 0;

  constructor(container: Container, codecs: ReadonlyMap<string, Codec>) {
    this.container = container;
    this.codecs = codecs;
  }

  attribute(from: Cursor, index: number): Resolved<Decoded> {
    let known = this.attributes.get(index);
    if (!known) {
      const entry = from.pick(this.container.attributes, index);
      known = this.decode(entry, "attribute", this.codecs.get(entry.dialect)?.attributes);
      this.attributes.set(index, known);
    }
    return known;
  }

  type(from: Cursor, index: number): Resolved<DecodedType> {
    let known = this.types.get(index);
    if (!known) {
      const entry = from.pick(this.container.types, index);
      known = this.decode(entry, "type", this.codecs.get(entry.dialect)?.types);
      this.types.set(index, known);
    }
    return known;
  }

  private decode<T>(
    entry: Entry,
    kind: string,
    decoders: Readonly<Record<number, (r: EntryReader) => T>> | undefined,
  ): Resolved<T | { kind: "opaque"; text: string }> {
    const r = new EntryReader(this, entry.start, entry.end);
    const size = entry.end - entry.start;
    if (!entry.encoded) {
      const text = stringFromBytes(r.nullTerminated());
      return { value: { kind: "opaque", text }, depth: 0, weight: size };
    }
    const code = r.varint();
    const decoder = decoders?.[code];
    const what = `${kind} ${code} of the ${entry.dialect} dialect`;
    if (!decoder) throw new Unreadable(what);
    // Also ends an entry that refers to itself.
    if (++this.open > LIMITS.nesting + 1) throw tooDeep();
    const value = decoder(r);
    this.open--;
    if (!r.done) throw new Unreadable(`this form of ${what}`);
    if (r.depth > LIMITS.nesting) throw tooDeep();
    return { value, depth: r.depth, weight: r.weight + Math.min(size, MAX_OWN_WEIGHT) };
  }
}
