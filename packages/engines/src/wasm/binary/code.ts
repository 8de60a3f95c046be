import { OPCODES } from "./opcodes.ts";

export type NumberType = "i32" | "i64" | "f32" | "f64";
export type ValueType = NumberType | "v128";

export const TYPE_CODES = { i32: 0x7f, i64: 0x7e, f32: 0x7d, f64: 0x7c, v128: 0x7b } as const;
const EMPTY_BLOCK = 0x40;
const scratch = new DataView(new ArrayBuffer(8));

/** A run of instructions, or of any other bytes of a module. Every method chains. */
export class Code {
  length = 0;
  #room = new Uint8Array(64);

  get bytes(): Uint8Array<ArrayBuffer> {
    return this.#room.subarray(0, this.length);
  }

  byte(value: number): this {
    this.#reserve(1)[this.length++] = value;
    return this;
  }

  raw(bytes: readonly number[]): this {
    for (const byte of bytes) this.byte(byte);
    return this;
  }

  append(code: Code): this {
    this.#reserve(code.length).set(code.bytes, this.length);
    this.length += code.length;
    return this;
  }

  unsigned(value: number): this {
    for (; value > 0x7f; value >>>= 7) this.byte((value & 0x7f) | 0x80);
    return this.byte(value);
  }

  op(name: string): this {
    const bytes = OPCODES.get(name);
    if (!bytes) throw new Error(`no WebAssembly instruction ${name}`);
    return this.raw(bytes);
  }

  get(local: number): this {
    return this.byte(0x20).unsigned(local);
  }

  set(local: number): this {
    return this.byte(0x21).unsigned(local);
  }

  tee(local: number): this {
    return this.byte(0x22).unsigned(local);
  }

  /** An instruction with one index: a label, a function, a global or a lane. */
  with(name: string, index: number): this {
    return this.op(name).unsigned(index);
  }

  /** A load or store. It claims no alignment, which costs nothing on current hardware. */
  memory(name: string, offset = 0): this {
    return this.op(name).byte(0).unsigned(offset);
  }

  i32(value: number): this {
    this.byte(0x41);
    for (value |= 0; value < -0x40 || value > 0x3f; value >>= 7) this.byte((value & 0x7f) | 0x80);
    return this.byte(value & 0x7f);
  }

  constant(type: NumberType, value: number | bigint): this {
    if (type === "i32") return this.i32(Number(value));
    this.op(`${type}.const`);
    if (type !== "i64") return this.#bits(type, value);
    let rest = BigInt(value);
    for (; rest < -0x40n || rest > 0x3fn; rest >>= 7n) this.byte(Number(rest & 0x7fn) | 0x80);
    return this.byte(Number(rest & 0x7fn));
  }

  /** A vector whose lanes repeat `values`. */
  vector(type: NumberType, values: readonly (number | bigint)[]): this {
    this.op("v128.const");
    const lanes = type.endsWith("64") ? 2 : 4;
    for (let lane = 0; lane < lanes; lane++) this.#bits(type, values[lane % values.length]);
    return this;
  }

  /** Picks 32-bit lanes from the two vectors on the stack. */
  shuffle(...lanes: number[]): this {
    this.op("i8x16.shuffle");
    for (const lane of lanes) this.raw([4 * lane, 4 * lane + 1, 4 * lane + 2, 4 * lane + 3]);
    return this;
  }

  /** Starts a `block`, `loop` or `if`. */
  open(name: "block" | "loop" | "if", result?: ValueType): this {
    return this.op(name).byte(result ? TYPE_CODES[result] : EMPTY_BLOCK);
  }

  end(): this {
    return this.op("end");
  }

  #reserve(count: number): Uint8Array {
    if (this.length + count > this.#room.length) {
      const larger = new Uint8Array(2 * (this.length + count));
      larger.set(this.#room);
      this.#room = larger;
    }
    return this.#room;
  }

  #bits(type: NumberType, value: number | bigint): this {
    if (type === "f32") scratch.setFloat32(0, Number(value), true);
    else if (type === "f64") scratch.setFloat64(0, Number(value), true);
    else if (type === "i32") scratch.setInt32(0, Number(value), true);
    else scratch.setBigInt64(0, BigInt(value), true);
    for (let i = 0; i < (type.endsWith("64") ? 8 : 4); i++) this.byte(scratch.getUint8(i));
    return this;
  }
}
