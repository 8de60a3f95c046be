import type { Hints } from "../analysis/analysis.ts";
import { error, errorsOf } from "../core/diagnostic.ts";
import { LIMITS } from "../core/limits.ts";
import { foldText, type Resources } from "./fold.ts";
import { foreignText } from "./foreign.ts";
import type { Model } from "./model.ts";
import { isPassDump, noteDiagnostics, stripPaste } from "./paste.ts";
import { parseModule } from "./text/parser.ts";
import { isVhloText, parseVhloText } from "./vhlo/text.ts";

export interface ReadTextOptions {
  readonly name?: string | undefined;
  /** Those of the model that is being edited. All are kept, so that an edit can be undone. */
  readonly resources?: ReadonlyMap<string, Uint8Array> | undefined;
  readonly hints?: Hints | undefined;
}

export type Loaded = Pick<Model, "text" | "resources" | "module" | "diagnostics">;

function load(whole: string, resources: Resources): Loaded {
  const text = whole.length > LIMITS.textBytes ? whole : foldText(whole, resources);
  const isVhlo = text.length <= LIMITS.textBytes && isVhloText(text);
  return { text, resources, ...(isVhlo ? parseVhloText : parseModule)(text, { resources }) };
}

function loadPaste(text: string, given: ReadTextOptions["resources"]): Loaded {
  const plain = isPassDump(text) ? undefined : load(text, new Map(given));
  if (plain?.diagnostics.some(({ code }) => code === "limit")) return plain;
  if (plain?.module.functions.length && errorsOf(plain.diagnostics).length === 0) return plain;
  const stripped = stripPaste(text);
  const loaded = plain && stripped.text === text ? plain : load(stripped.text, new Map(given));
  const notes = noteDiagnostics(loaded.text, stripped.notes);
  if (loaded.module.functions.length > 0 || /\bfunc(?:\.func|_v1)\b/.test(loaded.text)) {
    return { ...loaded, diagnostics: [...notes, ...loaded.diagnostics] };
  }
  const foreign = foreignText(loaded.text);
  if (!foreign) return plain ?? loaded;
  const { message, at } = foreign;
  return { ...loaded, diagnostics: [error("foreign", message, { start: at, end: at + 1 })] };
}

/** `readText` for text that has been opened before. It needs no bytecode reader, which keeps a page small. */
export function readSource(text: string, options: ReadTextOptions = {}): Model {
  const { name = "model.mlir", hints = {}, resources } = options;
  const lines = text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  return { name, format: "text", hints, arrays: new Map(), ...loadPaste(lines, resources) };
}
