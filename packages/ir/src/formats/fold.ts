import { elementCount, InputError } from "@refinery/tensor";
import CRC32 from "crc-32";
import type { DenseAttribute } from "../core/attributes.ts";
import { LIMITS } from "../core/limits.ts";
import type { Module } from "../core/module.ts";
import type { Model } from "./model.ts";
import { printElements } from "../syntax/attribute-printer.ts";
import { DenseParser } from "../syntax/dense-parser.ts";
import { parseAttribute } from "./text/parser.ts";
import { printModule } from "./text/printer.ts";
import { SyntaxFault } from "../syntax/scanner.ts";
import { toHex } from "../syntax/strings.ts";

// Large constants leave the text as `dense_resource<folded_…>`, so that an editor never holds them.

export type Resources = Map<string, Uint8Array>;

/** Longer literals are folded. Editors give up on colouring lines of about this length. */
const MAX_LITERAL = 1 << 14;

/** Whether storing them twice would matter. */
export function isHeavy(resources: ReadonlyMap<string, Uint8Array>): boolean {
  return [...resources.values()].reduce((sum, bytes) => sum + bytes.length, 0) >= 2 ** 20;
}

function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  if (a === b || a.length !== b.length) return a === b;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

/** Names data by its content, so that text pasted into another model never gets its weights. */
export function store(resources: Resources, bytes: Uint8Array): string {
  const { length } = bytes;
  const size =
    length < 1e4
      ? `${length}B`
      : length < 1e7
        ? `${Math.round(length / 1e3)}kB`
        : `${Math.round(length / 1e6)}MB`;
  const stem = `folded_${size}_${(CRC32.buf(bytes) >>> 0).toString(16).padStart(8, "0")}`;
  let name = stem;
  for (let n = 2; !sameBytes(resources.get(name) ?? bytes, bytes); n++) name = `${stem}_${n}`;
  resources.set(name, bytes);
  return name;
}

const lineBreaks = (text: string): string => "\n".repeat(text.split("\n").length - 1);

const TYPE_AFTER = /\s*:\s*(tensor<(?:[^<>]|<[^<>]{0,64}>){0,1024}>)/y;

function foldLiterals(text: string, resources: Resources): string {
  let out = "";
  let copied = 0;
  for (let at = text.indexOf("dense<"); at >= 0;) {
    const end = text.indexOf(">", at) + 1;
    if (end === 0) break;
    TYPE_AFTER.lastIndex = end;
    if (end - at > MAX_LITERAL && TYPE_AFTER.test(text)) {
      try {
        const constant = parseAttribute(text.slice(at, TYPE_AFTER.lastIndex));
        if (constant.kind === "dense") {
          const name = store(resources, constant.bytes);
          out += `${text.slice(copied, at)}dense_resource<${name}>${lineBreaks(text.slice(at, end))}`;
          copied = end;
        }
      } catch (error) {
        // The constant stays, and the parser reports the fault in its place.
        if (!(error instanceof InputError)) throw error;
      }
    }
    at = text.indexOf("dense<", end);
  }
  return out + text.slice(copied);
}

/** Takes a long `{-# dialect_resources … #-}` off the end of a file. */
function foldBlobs(text: string, resources: Resources): string {
  const start = text.length > MAX_LITERAL ? text.lastIndexOf("{-#") : -1;
  const end = text.indexOf("#-}", start) + 3;
  if (start < 0 || end - start < MAX_LITERAL) return text;
  const section = text.slice(start, end);
  try {
    new DenseParser(section).fileMetadata(resources);
  } catch (error) {
    if (error instanceof SyntaxFault) return text;
    throw error;
  }
  const summary = "// The resources that stood here are folded away.";
  return text.slice(0, start) + summary + (lineBreaks(section) || "\n") + text.slice(end);
}

/** Moves the large constants of `text` into `resources`. Every line keeps its number. */
export function foldText(text: string, resources: Resources): string {
  return foldBlobs(foldLiterals(text, resources), resources);
}

function tooLong(error: unknown, advice: string): unknown {
  // The runtime's longest string is twice the limit.
  return error instanceof RangeError
    ? new InputError(`as text it would pass the limit of ${LIMITS.textBytes} bytes. ${advice}`)
    : error;
}

/** Prints a module that was read from `fileSize` bytes, moving its large constants to `resources`. */
export function printFolded(module: Module, resources: Resources, fileSize: number): string {
  // In a large file, many middling constants would add up.
  const maxBytes = fileSize > 2 ** 24 ? 256 : MAX_LITERAL / 2;
  const names = new Map<Uint8Array, string>();
  const fold = ({ bytes }: DenseAttribute): string | undefined => {
    if (bytes.length > maxBytes && !names.has(bytes)) names.set(bytes, store(resources, bytes));
    return names.get(bytes);
  };
  try {
    return printModule(module, { fold });
  } catch (error) {
    throw tooLong(error, "Export a smaller part of the model.");
  }
}

const RESOURCE = /dense_resource<\s*("[^"\\\n]*"|[\w$.-]+)\s*>/g;

function literal(bytes: Uint8Array, type: string | undefined): string {
  // Booleans are listed, since MLIR's versions disagree on their hex form.
  const shape = /^tensor<((?:\d+x)+)i1>$/
    .exec(type ?? "")?.[1]
    .slice(0, -1)
    .split("x")
    .map(Number);
  if (!shape || elementCount(shape) !== bytes.length) return `dense<"0x${toHex(bytes)}">`;
  const booleans = { kind: "tensor", dtype: "i1", shape } as const;
  return printElements({ kind: "dense", type: booleans, bytes, splat: false });
}

/** The model's text with its folded constants back in place. */
export function modelText({
  name,
  text,
  resources,
}: Pick<Model, "name" | "text" | "resources">): string {
  if (resources.size === 0) return text;
  const advice = `Share ${name} as a bundle, or as the file that it came in.`;
  try {
    return text.replace(RESOURCE, (whole, key: string, at: number) => {
      const bytes = resources.get(key.replaceAll('"', ""));
      if (!bytes) return whole;
      TYPE_AFTER.lastIndex = at + whole.length;
      return literal(bytes, TYPE_AFTER.exec(text)?.[1]);
    });
  } catch (error) {
    throw tooLong(error, advice);
  }
}
