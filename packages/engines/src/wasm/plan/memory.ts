import type { Tensor } from "@refinery/tensor";

/** Arrays of one size would otherwise fall on the same cache sets. */
const STAGGER = { from: 16384, bytes: 320 };

/** A stretch of memory, which a succession of nodes may hold. */
export class Buffer {
  readonly bytes: number;
  readonly constant: Tensor | undefined;
  /** The first and last step that use it. */
  start = Infinity;
  end = -Infinity;
  address = 0;
  /** Set if a loop exchanges it for another: the word that holds its address at present. */
  pointer: number | undefined;
  /** The buffers that it may trade places with, itself included. */
  partners: Buffer[] = [this];

  constructor(bytes: number, constant?: Tensor) {
    this.bytes = bytes;
    this.constant = constant;
  }

  use(time: number): void {
    this.start = Math.min(this.start, time);
    this.end = Math.max(this.end, time);
  }

  trade(other: Buffer): void {
    if (other.partners === this.partners) return;
    const all = [...this.partners, ...other.partners];
    for (const buffer of all) buffer.partners = all;
  }
}

function roomFor(bytes: number): number {
  return Math.ceil(bytes / 16) * 16 + (bytes >= STAGGER.from ? STAGGER.bytes : 0);
}

/** Gives every buffer an address, sharing memory between those that are never needed together. */
export class Layout {
  /** Where the words of control state begin. They are cleared before each run. */
  readonly wordsAt: number;
  bytes = 0;

  constructor(buffers: readonly Buffer[]) {
    for (const buffer of buffers) {
      if (buffer.constant) [buffer.start, buffer.end] = [-Infinity, Infinity];
      if (buffer.partners[0] !== buffer) continue;
      for (const { start, end } of buffer.partners) [start, end].forEach((at) => buffer.use(at));
      for (const partner of buffer.partners)
        [partner.start, partner.end] = [buffer.start, buffer.end];
    }
    // In order of address. Constants come first and never leave, so they need not be searched.
    let held: Buffer[] = [];
    let floor = 0;
    for (const buffer of buffers.toSorted((a, b) => a.start - b.start || b.bytes - a.bytes)) {
      const room = roomFor(buffer.bytes);
      held = held.filter(({ end }) => end >= buffer.start);
      let [address, next] = [floor, 0];
      for (; next < held.length && held[next].address - address < room; next++)
        address = held[next].address + roomFor(held[next].bytes);
      buffer.address = address;
      if (buffer.constant) floor += room;
      else held.splice(next, 0, buffer);
      this.bytes = Math.max(this.bytes, address + room);
    }
    this.wordsAt = this.bytes;
    // A vector load may read a little past an array's end.
    this.bytes += 16;
    for (const buffer of buffers) if (buffer.partners.length > 1) buffer.pointer = this.word();
  }

  /** The address of a new i32. */
  word(): number {
    return (this.bytes += 4) - 4;
  }
}
