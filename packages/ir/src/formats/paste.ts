import type { Diagnostic } from "../core/diagnostic.ts";
import { LineIndex } from "../core/lines.ts";

// Frees a module from what came along when it was copied. Lines keep their numbers, and those that
// are not part of the module become comments, so that nothing is lost.

interface Note {
  readonly line: number;
  readonly message: string;
  readonly severity?: "warning";
}

/** A run of lines that holds one module. `end` is exclusive. */
interface Chunk {
  readonly start: number;
  readonly end: number;
}

// oxlint-disable-next-line no-control-regex
const COLOUR = /(?:\x1b|\u241b|\^\[|\\(?:x1b|u001b|033|e))\[[\d;?]{0,40}[A-Za-z]|\x1b\(B/g;
const OPENING =
  /(?:(?:builtin\.)?module (?:@|attributes |\{)|"builtin\.module"\(|"?(?:func\.func|vhlo\.func_v1)(?:"\(| (?:public |private )?@)|#loc\d* = loc\()/;
const MODULE_START = /^\s*"?(?:builtin\.)?module\b/;
const FUNCTION = /\bfunc(?:\.func|_v1)\b/;
const BANNER = /IR Dump (?:Before|After)|^\/\/ -----\s*$/;
/** Ends a module even where a brace is missing. */
const BREAK = /^\s*(?:```|~~~|>>>|julia>|In \[\d*\]:|Out\[\d*\]:)/;
/** Includes a module's broken lines, which are the parser's to report. */
const TOP_LEVEL =
  /^\s*(?:[#!][\w.$-]+ = |\{-#|[}^]|%\w+(?::\d+)? =|"?\w+\.[\w.]+"?(?:\(%|\(\) [<(]| [%@])|return [%:]|\w+ \{\s*$|[\w.]+ (?:\w+ )?@[\w"].*\{\s*$)/;
const STRING_OR_COMMENT = /"[^"\\]*(?:\\.[^"\\]*)*"|\/\/.*/g;

/** A pass dump may well parse, as one module with every function in it twice. */
export function isPassDump(text: string): boolean {
  return text.includes("IR Dump ") && /^.{0,80}IR Dump (?:Before|After)/m.test(text);
}

const ESCAPES: Readonly<Record<string, string>> = { n: "\n", t: "\t", r: "\r" };

/** Undoes the escapes of Python, Julia and JSON. */
export function unescape(text: string): string {
  return text.replace(/\\(?:x([\da-f]{2})|u([\da-f]{4})|(.))/gi, (whole, x, u, char: string) => {
    if (x ?? u) return String.fromCharCode(parseInt(String(x ?? u), 16));
    return /['"\\$/]/.test(char) ? char : (ESCAPES[char] ?? whole);
  });
}

/** Where the string that holds `from` ends: at the first `quote` that is not escaped. */
function closingQuote(line: string, from: number, quote: string | undefined): number {
  for (let at = from; at < line.length; at++) {
    if (line[at] === "\\") at++;
    else if (line[at] === quote) return at;
  }
  return line.length;
}

/** A module that was shown as a string instead of printed is on one line, with `\n` in it. */
function unquote(lines: string[], notes: Note[]): string[] {
  const at = lines.findIndex((line) => /\{\\(?:r\\)?n/.test(line) && OPENING.test(line));
  if (at < 0) return lines;
  const line = lines[at];
  const start = line.search(OPENING);
  const quote = /(['"])(?:\\n|\s){0,40}$/.exec(line.slice(Math.max(0, start - 90), start))?.[1];
  let source = line.slice(start, closingQuote(line, start, quote));
  // Python's pprint and notebook files give each line a string of its own.
  let last = at;
  for (let next; (next = /^\s*(['"])(.*)\1[,)]?\s*$/.exec(lines[last + 1] ?? "")); last++) {
    source += next[2];
  }
  notes.push({
    line: at,
    message:
      "The module was a quoted string. Its escapes are undone, and its lines count from here.",
  });
  const module = unescape(source).replaceAll("\r", "").trimEnd().split("\n");
  return [...lines.slice(0, at), ...module, ...lines.slice(last + 1)];
}

/** Takes off what stands before the module's first line, and before the others if they have it too. */
function removeMargin(lines: string[], notes: Note[]): void {
  const at = lines.findIndex((line) => {
    const start = line.search(OPENING);
    return start >= 0 && !line.slice(0, start).includes("//") && /[{)]\s*$/.test(line.slice(-80));
  });
  const margin = at < 0 ? "" : lines[at].slice(0, lines[at].search(OPENING)).trim();
  if (margin === "" || margin.length > 200) return;
  // Line numbers and times differ from line to line.
  const pattern = margin.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&").replace(/\s*\d+/g, "\\s*\\d+");
  const same = new RegExp(`^\\s{0,16}${pattern.replace(/^\\s\*/, "")}[ \\t]?`);
  let what = `${JSON.stringify(margin)} from the start of this line`;
  if (same.test(lines[at + 1] ?? "")) {
    for (let i = 0; i < lines.length; i++) lines[i] = lines[i].replace(same, "");
    what += ", and the like from the others";
  } else {
    lines[at] = lines[at].slice(lines[at].search(OPENING));
    for (let i = at + 1; /^\s*\.\.\.:?(?: |$)/.test(lines[i] ?? ""); i++) {
      lines[i] = lines[i].replace(/^\s*\.\.\.:? ?/, "");
    }
  }
  notes.push({ line: at, message: `Removed ${what}.` });
}

function count(text: string, char: string): number {
  let total = 0;
  for (let at = text.indexOf(char); at >= 0; at = text.indexOf(char, at + 1)) total++;
  return total;
}

/** Also takes a closing quote or fence off a module's last line. */
function findChunks(lines: string[]): Chunk[] {
  const chunks: Chunk[] = [];
  let start = -1;
  let end = -1;
  let depth = 0;
  let hasFunction = false;
  const close = (): void => {
    if (hasFunction) chunks.push({ start, end });
    [start, depth, hasFunction] = [-1, 0, false];
  };
  lines.forEach((line, i) => {
    if (BREAK.test(line) || BANNER.test(line)) return close();
    if (depth <= 1) {
      lines[i] = line = line.replace(
        /^(\s*(?:\}|#loc\d* = ).*?)(?:"""|'''|```|(?<=\})['"]).{0,9}$/,
        "$1",
      );
    }
    const code = line.replace(STRING_OR_COMMENT, "");
    if (code.trim() === "" && !line.includes('"')) return;
    if (depth <= 0) {
      const opens = line.trimStart().search(OPENING) === 0;
      if (!opens && !TOP_LEVEL.test(line.slice(0, 2000))) return close();
      if (hasFunction && MODULE_START.test(line)) close();
      if (start < 0) start = i;
    }
    end = i + 1;
    hasFunction ||= FUNCTION.test(line);
    depth = Math.max(0, depth + count(code, "{") - count(code, "}"));
  });
  close();
  return chunks;
}

/** Of several, the first of the most useful: whole, and not yet lowered past StableHLO. */
function choose(lines: readonly string[], chunks: readonly Chunk[]): Chunk {
  const score = ({ start, end }: Chunk): number => {
    const own = lines.slice(start, end);
    const dialects = new Set(own.map((line) => /^\s*%[^=]{1,200}= "?(\w+)\./.exec(line)?.[1]));
    const isHlo = ["stablehlo", "mhlo", "vhlo", "chlo"].some((name) => dialects.has(name));
    const isForeign = ["torch", "tf", "onnx", "linalg", "flow", "llvm"].some((n) =>
      dialects.has(n),
    );
    return (isHlo ? 4 : 0) + (isForeign ? 0 : 2) + (own.some((l) => MODULE_START.test(l)) ? 1 : 0);
  };
  const scores = chunks.map(score);
  return chunks[scores.reduce((best, value, i) => (value > scores[best] ? i : best), 0)];
}

function commentOut(lines: string[], { start, end }: Chunk, notes: Note[]): void {
  for (const [from, to, side] of [
    [0, start, "before"],
    [end, lines.length, "after"],
  ] as const) {
    const changed: number[] = [];
    for (let i = from; i < to; i++) {
      if (/^\s*(?:\/\/|$)/.test(lines[i])) continue;
      lines[i] = `// ${lines[i]}`;
      changed.push(i);
    }
    if (changed.length === 0) continue;
    const [first, last] = [changed[0] + 1, changed[changed.length - 1] + 1];
    const which = first === last ? `Line ${first}` : `Lines ${first} to ${last}`;
    const message = `${which}, ${side} the module, ${first === last ? "is now a comment" : "are now comments"}.`;
    notes.push({ line: first - 1, message });
  }
}

export function stripPaste(pasted: string): { text: string; notes: readonly Note[] } {
  const notes: Note[] = [];
  let text = pasted;
  const replace = (pattern: RegExp, by: string, message: string): void => {
    const at = text.search(pattern);
    if (at < 0) return;
    notes.push({ line: count(text.slice(0, at), "\n"), message });
    text = text.replace(pattern, by);
  };
  replace(COLOUR, "", "Removed terminal colour codes.");
  replace(/[\u00a0\u2000-\u200a\u202f]/g, " ", "Replaced typographic spaces with plain ones.");
  replace(/[\u200b-\u200d\ufeff]/g, "", "Removed invisible characters.");
  if (!text.includes('"'))
    replace(/[\u201c\u201d]/g, '"', "Replaced curly quotes with straight ones.");
  if (text.includes("tensor&lt;")) {
    replace(/&lt;/g, "<", "Undid HTML escapes.");
    text = text.replaceAll("&gt;", ">").replaceAll("&quot;", '"').replaceAll("&#39;", "'");
  }
  const lines = unquote(text.split("\n"), notes);
  removeMargin(lines, notes);
  const chunks = findChunks(lines);
  if (chunks.length > 0) {
    const chunk = choose(lines, chunks);
    if (chunks.length > 1) {
      const message = `The text holds ${chunks.length} modules, and this one is open. To open another, paste it alone.`;
      notes.push({ line: chunk.start, message, severity: "warning" });
    }
    commentOut(lines, chunk, notes);
  }
  return { text: lines.join("\n"), notes };
}

export function noteDiagnostics(text: string, notes: readonly Note[]): Diagnostic[] {
  const index = new LineIndex(text);
  return notes.map(({ line, message, severity }) => {
    const start = index.offset({ line: line + 1, column: 1 });
    const span = { start, end: start + index.lineText(line + 1).length };
    return { code: "stripped", severity: severity ?? "note", message, span };
  });
}
