import CRC32 from "crc-32";
import { Inflate } from "fflate";
import { InputError, quoted } from "../errors.ts";
import { ARRAY_LIMITS } from "./limits.ts";

// fflate's own unzip neither checks checksums nor stops at an entry's stated size, so a damaged
// archive would give wrong numbers. The directory is read here (PKWARE APPNOTE 4.3.12 to 4.3.16).

interface Entry {
  readonly name: string;
  readonly method: number;
  readonly crc: number;
  readonly size: number;
  readonly packed: Uint8Array;
}

const STORED = 0;
const DEFLATED = 8;
const IN_ZIP64_FIELD = 0xffffffff;
/** Deflate cannot pack more bytes than this into one. */
const MAX_RATIO = 1032;
const CHUNK = 1 << 15;

export function isZip(bytes: Uint8Array): boolean {
  return bytes[0] === 0x50 && bytes[1] === 0x4b && (bytes[2] === 3 || bytes[2] === 5);
}

function damaged(what = "the archive"): InputError {
  return new InputError(`${what} is cut short or damaged. Save or download it again.`);
}

function directory(bytes: Uint8Array): Entry[] {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const u16 = (at: number) => view.getUint16(at, true);
  const u32 = (at: number) => view.getUint32(at, true);
  const u64 = (at: number) => Number(view.getBigUint64(at, true));
  let end = bytes.length - 22;
  while (u32(end) !== 0x06054b50) if (bytes.length - --end > 22 + 0xffff) throw damaged();
  const end64 = end >= 20 && u32(end - 20) === 0x07064b50 ? u64(end - 12) : undefined;
  const count = end64 === undefined ? u16(end + 10) : u64(end64 + 32);
  let at = end64 === undefined ? u32(end + 16) : u64(end64 + 48);
  if (count > ARRAY_LIMITS.archiveEntries) {
    throw new InputError(
      `the archive holds ${count} files; the limit is ${ARRAY_LIMITS.archiveEntries}.`,
    );
  }
  const entries: Entry[] = [];
  while (entries.length < count) {
    if (u32(at) !== 0x02014b50) throw damaged();
    if (u16(at + 8) & 1) throw new InputError("the archive has a password. Unpack it first.");
    const nameEnd = at + 46 + u16(at + 28);
    const extraEnd = nameEnd + u16(at + 30);
    let field = nameEnd;
    while (field < extraEnd && u16(field) !== 1) field += 4 + u16(field + 2);
    let next = 0;
    const [size, packedSize, header] = [24, 20, 42].map((offset) =>
      u32(at + offset) === IN_ZIP64_FIELD ? u64(field + 4 + 8 * next++) : u32(at + offset),
    );
    const start = header + 30 + u16(header + 26) + u16(header + 28);
    if (start + packedSize > bytes.length || size > packedSize * MAX_RATIO) throw damaged();
    entries.push({
      name: new TextDecoder().decode(bytes.subarray(at + 46, nameEnd)).replaceAll("\\", "/"),
      method: u16(at + 10),
      crc: u32(at + 16),
      size,
      packed: bytes.subarray(start, start + packedSize),
    });
    at = extraEnd + u16(at + 32);
  }
  // Entries that share their data would cost time out of all proportion to the file.
  if (entries.reduce((sum, e) => sum + e.packed.length, 0) > bytes.length) throw damaged();
  if (u32(at) === 0x02014b50) throw damaged();
  return entries;
}

function unpack({ name, method, crc, size, packed }: Entry): Uint8Array {
  if (method !== STORED && method !== DEFLATED) {
    throw new InputError(`${quoted(name)} is not packed with deflate. Unpack the archive first.`);
  }
  let data = packed;
  if (method === DEFLATED) {
    data = new Uint8Array(size);
    let written = 0;
    const inflate = new Inflate((chunk) => {
      // Throws once the entry outgrows its stated size.
      data.set(chunk, written);
      written += chunk.length;
    });
    try {
      for (let at = 0; at < packed.length; at += CHUNK) {
        inflate.push(packed.subarray(at, at + CHUNK), at + CHUNK >= packed.length);
      }
    } catch {
      throw damaged(quoted(name));
    }
  }
  if (data.length !== size || CRC32.buf(data) >>> 0 !== crc) throw damaged(quoted(name));
  return data;
}

/**
 * The files of a zip archive by path, checksums checked, without folders or macOS's metadata.
 * Refuses one that would unpack to more than `maxBytes` before unpacking any of it.
 */
export function unzip(
  bytes: Uint8Array,
  maxBytes: number = ARRAY_LIMITS.unpackedBytes,
): Map<string, Uint8Array> {
  let entries: Entry[];
  try {
    entries = directory(bytes);
  } catch (error) {
    throw error instanceof RangeError ? damaged() : error;
  }
  entries = entries.filter(({ name }) => !/\/$|(^|\/)(__MACOSX\/|\.DS_Store$|\._)/.test(name));
  const total = entries.reduce((sum, entry) => sum + entry.size, 0);
  if (total > maxBytes) {
    throw new InputError(
      `the archive unpacks to ${total} bytes; the limit is ${maxBytes}. Split it into smaller ones.`,
    );
  }
  const files = new Map<string, Uint8Array>();
  for (const entry of entries) {
    if (files.has(entry.name)) {
      throw new InputError(`the archive holds ${quoted(entry.name)} twice. Remove one.`);
    }
    files.set(entry.name, unpack(entry));
  }
  return files;
}
