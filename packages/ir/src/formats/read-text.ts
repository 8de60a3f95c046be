import { InputError } from "@refinery/tensor";
import type { Hints } from "../analysis/analysis.ts";
import { type Diagnostic, error, errorsOf } from "../core/diagnostic.ts";
import { LIMITS } from "../core/limits.ts";
import { readBytecode } from "./bytecode/read.ts";
import { foldText, printFolded, type Resources } from "./fold.ts";
import { foreignText } from "./foreign.ts";
import type { Model } from "./model.ts";
import { isPassDump, noteDiagnostics, stripPaste, unescape } from "./paste.ts";
import { parseModule } from "./text/parser.ts";
import { isVhloText, parseVhloText } from "./vhlo/text.ts";

export interface ReadTextOptions {
  readonly name?: string | undefined;
  /** Those of the model that is being edited. All are kept, so that an edit can be undone. */
  readonly resources?: ReadonlyMap<string, Uint8Array> | undefined;
  readonly hints?: Hints | undefined;
}

type Loaded = Pick<Model, "text" | "resources" | "module" | "diagnostics">;

function load(whole: string, resources: Resources): Loaded {
  const text = whole.length > LIMITS.textBytes ? whole : foldText(whole, resources);
  const isVhlo = text.length <= LIMITS.textBytes && isVhloText(text);
  return { text, resources, ...(isVhlo ? parseVhloText : parseModule)(text, { resources }) };
}

/** Bytecode is printed and read back, which gives every op a place in the text. */
export function loadBytecode(bytes: Uint8Array): Loaded {
  const resources: Resources = new Map();
  const text = printFolded(readBytecode(bytes), resources, bytes.length);
  return { text, resources, ...parseModule(text, { resources }) };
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

function loadPaste(text: string, given: ReadTextOptions["resources"]): Loaded {
  const plain = isPassDump(text) ? undefined : load(text, new Map(given));
  if (plain && text.length > LIMITS.textBytes) return plain;
  if (plain?.module.functions.length && errorsOf(plain.diagnostics).length === 0) return plain;
  const stripped = stripPaste(text);
  const loaded = plain && stripped.text === text ? plain : load(stripped.text, new Map(given));
  const notes = noteDiagnostics(loaded.text, stripped.notes);
  if (loaded.module.functions.length > 0 || /\bfunc(?:\.func|_v1)\b/.test(loaded.text)) {
    return { ...loaded, diagnostics: [...notes, ...loaded.diagnostics] };
  }
  const foreign = foreignText(loaded.text);
  if (!foreign) return loadBytesLiteral(text) ?? plain ?? loaded;
  const { message, at } = foreign;
  return { ...loaded, diagnostics: [error("foreign", message, { start: at, end: at + 1 })] };
}

/**
 * Reads a paste, a text file or an edit. Never throws. The model's text may differ from `text`, with
 * constants folded and the surroundings of a paste stripped, but lines keep their numbers.
 */
export function readText(text: string, options: ReadTextOptions = {}): Model {
  const { name = "model.mlir", hints = {}, resources } = options;
  const lines = text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  return { name, format: "text", hints, arrays: new Map(), ...loadPaste(lines, resources) };
}
