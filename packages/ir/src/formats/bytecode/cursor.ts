import { InputError } from "@refinery/tensor";

/** The file uses an encoding that this release does not know. The message names it. */
export class Unreadable extends InputError {}

/** Reads the primitives of MLIR bytecode. Positions count from the start of the file. */
export class Cursor {
  readonly file: Uint8Array;
  readonly end: number;
  at: number;

  constructor(file: Uint8Array, at = 0, end = file.length) {
    this.file = file;
    this.at = at;
    this.end = end;
  }

  get done(): boolean {
    return this.at >= this.end;
  }

  damaged(what: string): never {
    throw new InputError(
      `the bytecode is cut short or damaged at byte ${this.at}: ${what}. Export or download it again.`,
    );
  }

  byte(): number {
    if (this.done) this.damaged("it ends too early");
    return this.file[this.at++];
  }

  bytes(length: number): Uint8Array {
    if (length > this.end - this.at) this.damaged("it ends too early");
    return this.file.subarray(this.at, (this.at += length));
  }

  /** The next `length` bytes, as a cursor of their own. */
  take(length: number): Cursor {
    const start = this.at;
    this.bytes(length);
    return new Cursor(this.file, start, this.at);
  }

  /** The trailing zeros of the first byte say how many more bytes follow. */
  big(): bigint {
    const first = this.byte();
    const more = first === 0 ? 8 : 31 - Math.clz32(first & -first);
    const rest = this.bytes(more).reduceRight((sum, byte) => (sum << 8n) | BigInt(byte), 0n);
    return first === 0 ? rest : ((rest << 8n) | BigInt(first)) >> BigInt(more + 1);
  }

  varint(): number {
    const first = this.byte();
    if (first & 1) return first >> 1;
    if (first & 2) return (first | (this.byte() << 8)) >> 2;
    if (first & 4) return (first | (this.byte() << 8) | (this.byte() << 16)) >> 3;
    this.at--;
    return this.exact(this.big());
  }

  /** A varint whose lowest bit is a flag. */
  flagged(): [value: number, flag: boolean] {
    const both = this.varint();
    return [Math.floor(both / 2), both % 2 === 1];
  }

  signedBig(): bigint {
    const zigzag = this.big();
    return (zigzag >> 1n) ^ -(zigzag & 1n);
  }

  signed(): number {
    return this.exact(this.signedBig());
  }

  exact(value: bigint): number {
    const number = Number(value);
    return Number.isSafeInteger(number) ? number : this.damaged(`${value} is too large`);
  }

  /** Every item takes a byte at least, which bounds what a damaged count can allocate. */
  repeat<T>(count: number, read: () => T): T[] {
    if (count > this.end - this.at) this.damaged("a list is longer than its section");
    const items: T[] = [];
    while (items.length < count) items.push(read());
    return items;
  }

  list<T>(read: () => T): T[] {
    return this.repeat(this.varint(), read);
  }

  pick<T>(table: readonly T[], index = this.varint()): T {
    return table[index] ?? this.damaged("it refers to an entry that is not there");
  }

  nullTerminated(): Uint8Array {
    const length = this.file.subarray(this.at, this.end).indexOf(0);
    if (length < 0) this.damaged("a string has no end");
    return this.bytes(length + 1).subarray(0, length);
  }

  section(): [id: number, content: Cursor] {
    const id = this.byte();
    const length = this.varint();
    if (id & 0x80) {
      const alignment = this.varint() || this.damaged("a section has no alignment");
      this.bytes((alignment - (this.at % alignment)) % alignment);
    }
    return [id & 0x7f, this.take(length)];
  }
}
