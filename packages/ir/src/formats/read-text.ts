import { InputError } from "@refinery/tensor";
import { type Diagnostic, error } from "../core/diagnostic.ts";
import type { Module } from "../core/module.ts";
import { readBytecode } from "./bytecode/read.ts";
import { printFolded, type Resources } from "./fold.ts";
import type { Model } from "./model.ts";
import { unescape } from "./paste.ts";
import { type Loaded, readSource, type ReadTextOptions } from "./read-source.ts";
import { parseModule } from "./text/parser.ts";

export type { ReadTextOptions };

/** Bytecode is printed and read back, which gives every op a place in the text. */
export function loadBytecode(bytes: Uint8Array): Loaded {
  const resources: Resources = new Map();
  const text = printFolded(readBytecode(bytes), resources, bytes.length);
  return { text, resources, ...parseModule(text, { resources }) };
}

/** The model of a module that a pass has made. Its weights never become text. */
export function modelOfModule(module: Module, options: Omit<ReadTextOptions, "resources">): Model {
  const resources: Resources = new Map();
  return readSource(printFolded(module, resources, 0), { ...options, resources });
}

/** What Python shows for `mlir_module_serialized`. */
function loadBytesLiteral(text: string): Loaded | undefined {
  const start = text.search(/b['"]ML\\xefR/);
  if (start < 0) return undefined;
  const line = text.slice(start + 2).split("\n", 1)[0];
  const literal = unescape(line.slice(0, line.lastIndexOf(text[start + 1])));
  try {
    const loaded = loadBytecode(Uint8Array.from(literal, (char) => char.charCodeAt(0)));
    const message = "The text was bytecode, as Python shows bytes. This is the module in it.";
    const note: Diagnostic = { code: "stripped", severity: "note", message };
    return { ...loaded, diagnostics: [note, ...loaded.diagnostics] };
  } catch (fault) {
    if (!(fault instanceof InputError)) throw fault;
    const diagnostics = [
      error("bytecode", `This is bytecode, but ${fault.message}`, { start, end: start + 2 }),
    ];
    return {
      text,
      resources: new Map(),
      module: { attributes: {}, functions: [], others: [] },
      diagnostics,
    };
  }
}

/**
 * Reads a paste, a text file or an edit. Never throws. The model's text may differ from `text`, with
 * constants folded and the surroundings of a paste stripped, but lines keep their numbers.
 */
export function readText(text: string, options: ReadTextOptions = {}): Model {
  const model = readSource(text, options);
  const isExplained = model.diagnostics.some(({ code }) => code === "foreign" || code === "limit");
  if (model.module.functions.length > 0 || isExplained) return model;
  return { ...model, ...loadBytesLiteral(text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n")) };
}
