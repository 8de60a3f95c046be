// A module's text as bytes. With its weights in hex, it may be longer than any string can be.
import { DTYPES, formatBytes, InputError } from "@refinery/tensor";
import type { DenseAttribute } from "../core/attributes.ts";
import { LIMITS } from "../core/limits.ts";
import type { Module } from "../core/module.ts";
import { type Resources, store } from "./fold.ts";
import { printModule, type PrintOptions } from "./text/printer.ts";
import { fromHex, toHex } from "../syntax/strings.ts";

export interface ModuleFile {
  readonly length: number;
  /** Each is made as it is asked for. */
  readonly chunks: Iterable<Uint8Array<ArrayBuffer>>;
}

const CHUNK = 2 ** 20;
const OPENING = 'dense<"0x';
const QUOTE = 0x22;
const USE_BUNDLE = "Keep the model as a bundle (.refinery), which holds weights as bytes.";

/**
 * Whether a constant is worth keeping out of a string. Types under 8 bits stay in it, since MLIR's
 * releases pack them differently.
 */
export function isBulky({ bytes, splat, type }: DenseAttribute): boolean {
  return !splat && bytes.length >= 4096 && DTYPES[type.dtype].bits >= 8;
}

/** The same text as `printModule` gives, of any length. */
export function printChunks(module: Module, { locations }: PrintOptions = {}): ModuleFile {
  // Unguessable, so that no string in the module can pass for a constant's place.
  const mark = `c${crypto.getRandomValues(new Uint32Array(4)).join("")}_`;
  const constants: Uint8Array[] = [];
  const fold = (dense: DenseAttribute): string | undefined =>
    isBulky(dense) ? `${mark}${constants.push(dense.bytes) - 1}` : undefined;
  const encoder = new TextEncoder();
  const pieces = printModule(module, { locations, fold }).split(
    new RegExp(`dense_resource<${mark}(\\d+)>`),
  );
  const [opening, closing] = [encoder.encode(OPENING), encoder.encode('">')];
  const texts = pieces.flatMap((piece, i) => (i % 2 === 0 ? [encoder.encode(piece)] : []));
  const placed = pieces.flatMap((piece, i) => (i % 2 === 1 ? [constants[Number(piece)]] : []));
  function* chunks(): Generator<Uint8Array<ArrayBuffer>> {
    for (const [i, bytes] of placed.entries()) {
      yield* [texts[i], opening];
      for (let at = 0; at < bytes.length; at += CHUNK) {
        yield encoder.encode(toHex(bytes.subarray(at, at + CHUNK)));
      }
      yield closing;
    }
    yield texts[placed.length];
  }
  const length =
    texts.reduce((sum, text) => sum + text.length, 0) +
    placed.reduce((sum, bytes) => sum + opening.length + 2 * bytes.length + closing.length, 0);
  return { length, chunks: { [Symbol.iterator]: chunks } };
}

/** Refuses a file that could not be opened again. */
export function moduleFile(module: Module, limit: number = LIMITS.textFileBytes): ModuleFile {
  const file = printChunks(module);
  if (file.length <= limit) return file;
  throw new InputError(
    `As text, this module would take ${formatBytes(file.length)}, and the limit is ${formatBytes(limit)}. ${USE_BUNDLE}`,
  );
}

/** For a caller that needs one string. */
export function moduleText(module: Module): string {
  const decoder = new TextDecoder();
  return Array.from(moduleFile(module, LIMITS.textBytes).chunks, (chunk) =>
    decoder.decode(chunk),
  ).join("");
}

/** Decodes a UTF-8 file but for its long hex constants, which go straight into `resources`. */
export function decodeFolded(bytes: Uint8Array, resources: Resources): string {
  const decoder = new TextDecoder();
  const decode = (from: number, to: number): string => decoder.decode(bytes.subarray(from, to));
  const unhex = (from: number, to: number): Uint8Array | undefined => {
    const data = new Uint8Array((to - from) >> 1);
    for (let at = from; at < to; at += CHUNK) {
      const part = fromHex(`0x${decode(at, Math.min(at + CHUNK, to))}`);
      if (!part) return undefined;
      data.set(part, (at - from) / 2);
    }
    return data;
  };
  let text = "";
  let copied = 0;
  const copy = (to: number): void => {
    if (text.length + to - copied > LIMITS.textBytes) {
      throw new InputError(
        `besides its hex constants, it holds over ${formatBytes(LIMITS.textBytes)} of text, which is the limit. Export bytecode instead.`,
      );
    }
    text += decode(copied, to);
  };
  for (let open = bytes.indexOf(QUOTE), close; open >= 0; open = close) {
    close = bytes.indexOf(QUOTE, open + 1);
    const start = open - OPENING.indexOf('"');
    const isLong = close - open > 8192 && start >= copied;
    const data = isLong && decode(start, open + 3) === OPENING && unhex(open + 3, close);
    if (!data) continue;
    copy(start);
    text += `dense_resource<${store(resources, data)}`;
    copied = close + 1;
  }
  copy(bytes.length);
  return text;
}
