import { sha256 } from "@noble/hashes/sha2";
import { bytesToHex } from "@noble/hashes/utils";
import { ARRAY_LIMITS, InputError, isZip, quoted, unzip, within } from "@refinery/tensor";
import { zipSync } from "fflate";
import type { Document } from "./document.ts";
import { FORMAT, parseManifest } from "./manifest.ts";
import { fromParts, MANIFEST, MAX_MANIFEST_BYTES, partBytes, toParts } from "./parts.ts";

/** In the format of `sha256sum`, so that the tool can check an unpacked bundle. */
const CHECKSUMS = "SHA256SUMS";
/** Past this, deflating takes seconds, and weights hardly shrink. */
const MAX_DEFLATED = 2 ** 24;

const digest = (bytes: Uint8Array): string => bytesToHex(sha256(bytes));

export function encodeParts(document: Document, indent: number): Map<string, Uint8Array> {
  const files = new Map([...toParts(document, indent)].map(([path, p]) => [path, partBytes(p)]));
  if ((files.get(MANIFEST)?.length ?? 0) > MAX_MANIFEST_BYTES) {
    throw new InputError("The notes and settings are over the limit of 16 MiB. Shorten them.");
  }
  return files;
}

/** The same files always give the same bytes. */
export function zip(files: ReadonlyMap<string, Uint8Array>): Uint8Array<ArrayBuffer> {
  const size = [...files.values()].reduce((sum, bytes) => sum + bytes.length + 200, 0);
  if (size >= ARRAY_LIMITS.unpackedBytes || files.size > ARRAY_LIMITS.archiveEntries) {
    throw new InputError(
      `A bundle holds under 2 GiB in at most ${ARRAY_LIMITS.archiveEntries} files. Choose smaller sizes.`,
    );
  }
  const entries = [...files].map(([path, bytes]) => {
    return [path, [bytes, { level: bytes.length > MAX_DEFLATED ? 0 : 6 }]] as const;
  });
  return zipSync(Object.fromEntries(entries) as {}, { mtime: new Date(1980, 0, 2) });
}

export function writeBundle(document: Document): Uint8Array<ArrayBuffer> {
  const files = encodeParts(document, 2);
  const sums = [...files].map(([path, bytes]) => `${digest(bytes)}  ${path}\n`).join("");
  return zip(files.set(CHECKSUMS, partBytes(sums)));
}

function hasManifest(files: ReadonlyMap<string, Uint8Array>): boolean {
  const manifest = files.get(MANIFEST);
  if (!manifest || manifest.length > MAX_MANIFEST_BYTES) return false;
  return new RegExp(`"format"\\s*:\\s*"${FORMAT}"`).test(new TextDecoder().decode(manifest));
}

/** Zipping an unpacked bundle again often puts its folder before every path. */
function withoutFolder(files: ReadonlyMap<string, Uint8Array>): ReadonlyMap<string, Uint8Array> {
  const paths = [...files.keys()];
  const folder = paths.find((path) => path.endsWith(`/${MANIFEST}`))?.slice(0, -MANIFEST.length);
  if (folder === undefined || !paths.every((path) => path.startsWith(folder))) return files;
  return new Map([...files].map(([path, bytes]) => [path.slice(folder.length), bytes]));
}

/** The files that the list names, each checked against it. */
function verified(files: ReadonlyMap<string, Uint8Array>): Map<string, Uint8Array> {
  const sums = files.get(CHECKSUMS);
  if (!sums || sums.length > MAX_MANIFEST_BYTES) {
    throw new InputError(`it has no usable ${CHECKSUMS} file. Ask for it again.`);
  }
  const listed = new Map<string, Uint8Array>();
  const lines = new TextDecoder().decode(sums).matchAll(/^([\da-f]{64}) [ *](?:\.\/)?(.+)$/gm);
  for (const [, sum, path] of lines) {
    const bytes = files.get(path);
    if (!bytes || listed.has(path) || path === CHECKSUMS) continue;
    if (digest(bytes) !== sum) {
      throw new InputError(
        `${quoted(path)} does not match its checksum: it was changed or damaged. Ask for the bundle again.`,
      );
    }
    listed.set(path, bytes);
  }
  return listed;
}

/** Undefined when the files are something else, such as a module, or a zip that holds one. */
export function readBundle(
  given: readonly { name: string; bytes: Uint8Array }[],
): Document | undefined {
  if (given.length === 0) return undefined;
  const [{ name, bytes }] = given;
  const isNamed = given.length === 1 && /\.refinery$/i.test(name);
  const isArchive = given.length === 1 && isZip(bytes);
  return within(given.length === 1 ? name : "The bundle", () => {
    const files = withoutFolder(
      isArchive ? unzip(bytes) : new Map(given.map((f) => [f.name.replaceAll("\\", "/"), f.bytes])),
    );
    if (!hasManifest(files)) {
      if (!isNamed) return undefined;
      throw new InputError(`it is not a whole bundle: it has no ${MANIFEST}. Ask for it again.`);
    }
    // A newer format may have other checksums, so its version is looked at first.
    parseManifest(new TextDecoder().decode(files.get(MANIFEST)));
    return fromParts(verified(files));
  });
}
