import { stringFromBytes } from "../../syntax/strings.ts";
import { Cursor, Unreadable } from "./cursor.ts";

// The layout is that of https://mlir.llvm.org/docs/BytecodeFormat/.

/** The format version that brought each feature. */
export const SINCE = {
  dialectVersions: 1,
  regionSections: 2,
  useListOrders: 3,
  optionalArgumentLocations: 4,
  properties: 5,
} as const;
const NEWEST_FORMAT = 6;

const SECTION = {
  strings: 0,
  dialects: 1,
  entries: 2,
  entryOffsets: 3,
  ir: 4,
  resources: 5,
  resourceOffsets: 6,
  properties: 8,
} as const;

/** An attribute or type, not yet decoded. */
export interface Entry {
  readonly dialect: string;
  /** In its dialect's own encoding, as opposed to MLIR text. */
  readonly encoded: boolean;
  readonly start: number;
  readonly end: number;
}

export interface OpName {
  readonly name: string;
  /** Its writer knew the op, and so wrote its properties by position. */
  readonly registered: boolean;
}

export interface Resource {
  readonly name: string;
  readonly data: Uint8Array | undefined;
}

export interface Container {
  readonly file: Uint8Array;
  readonly version: number;
  readonly strings: readonly string[];
  readonly opNames: readonly OpName[];
  readonly attributes: readonly Entry[];
  readonly types: readonly Entry[];
  readonly properties: readonly Cursor[];
  readonly resources: readonly Resource[];
  readonly ir: Cursor;
}

export function isBytecode(bytes: Uint8Array): boolean {
  return bytes[0] === 0x4d && bytes[1] === 0x4c && bytes[2] === 0xef && bytes[3] === 0x52;
}

export function readHeader(file: Uint8Array): { version: number; producer: string; rest: Cursor } {
  const rest = new Cursor(file, 4);
  return { version: rest.varint(), producer: stringFromBytes(rest.nullTerminated()), rest };
}

function readStrings(c: Cursor): string[] {
  const lengths = c.list(() => c.varint()).reverse();
  return lengths.map((length) => stringFromBytes(c.bytes(length).subarray(0, -1)));
}

function readDialects(c: Cursor, strings: readonly string[], version: number) {
  const dialects = c.list(() => {
    const [index, versioned] = version >= SINCE.dialectVersions ? c.flagged() : [c.varint(), false];
    if (versioned) c.section();
    return c.pick(strings, index);
  });
  if (version >= SINCE.optionalArgumentLocations) c.varint();
  const opNames: OpName[] = [];
  while (!c.done) {
    const dialect = c.pick(dialects);
    c.list(() => {
      const [index, registered] = version >= SINCE.properties ? c.flagged() : [c.varint(), true];
      opNames.push({ name: `${dialect}.${c.pick(strings, index)}`, registered });
    });
  }
  return { dialects, opNames };
}

function readEntries(offsets: Cursor, data: Cursor, dialects: readonly string[]) {
  const attributeCount = offsets.varint();
  const count = attributeCount + offsets.varint();
  const entries: Entry[] = [];
  while (entries.length < count) {
    const dialect = offsets.pick(dialects);
    offsets.list(() => {
      const [size, encoded] = offsets.flagged();
      const { at: start, end } = data.take(size);
      entries.push({ dialect, encoded, start, end });
    });
  }
  return { attributes: entries.slice(0, attributeCount), types: entries.slice(attributeCount) };
}

function readResources(offsets: Cursor, data: Cursor, strings: readonly string[]): Resource[] {
  const group = (): Resource[] => {
    offsets.varint();
    return offsets.list(() => {
      const name = offsets.pick(strings);
      const entry = data.take(offsets.varint());
      const isBlob = offsets.byte() === 0;
      if (!isBlob || entry.done) return { name, data: undefined };
      entry.varint();
      const size = entry.varint();
      // Padding comes first, so the data is at the end.
      entry.at = Math.max(entry.at, entry.end - size);
      return { name, data: entry.bytes(size) };
    });
  };
  // Groups that belong to tools come first. Attributes refer only to those of dialects.
  offsets.list(group);
  const groups: Resource[][] = [];
  while (!offsets.done) groups.push(group());
  return groups.flat();
}

export function readContainer(file: Uint8Array): Container {
  const { version, rest } = readHeader(file);
  if (version > NEWEST_FORMAT) throw new Unreadable(`version ${version} of the bytecode format`);
  const sections = new Map<number, Cursor>();
  while (!rest.done) sections.set(...rest.section());
  const section = (name: keyof typeof SECTION): Cursor =>
    sections.get(SECTION[name]) ?? rest.damaged(`it has no section of ${name}`);

  const strings = readStrings(section("strings"));
  const { dialects, opNames } = readDialects(section("dialects"), strings, version);
  const blobs = version >= SINCE.properties ? section("properties") : undefined;
  return {
    file,
    version,
    strings,
    opNames,
    ...readEntries(section("entryOffsets"), section("entries"), dialects),
    properties: blobs?.list(() => blobs.take(blobs.varint())) ?? [],
    resources: sections.has(SECTION.resources)
      ? readResources(section("resourceOffsets"), section("resources"), strings)
      : [],
    ir: section("ir"),
  };
}
