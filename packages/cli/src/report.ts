import type { Diagnostic, Model } from "@refinery/ir";
import { InputError } from "@refinery/tensor";

/** A wrong command line: exit status 2. */
export class UsageError extends Error {}

/** A failure whose messages are already printed: exit status 1. */
export class Reported extends Error {}

export interface Source extends Pick<Model, "name" | "text"> {
  /** When `text` is only a part of the file. */
  readonly linesBefore?: number;
}

const MAX_SHOWN = 20;
const MAX_MESSAGE = 2000;
const EXCERPT = 100;

/** Modules come from strangers, and a terminal obeys escape codes and direction marks. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (c) => (c === "\t" ? " " : "\ufffd"));
}

/** A line of the command's answer. */
export function print(line = ""): void {
  process.stdout.write(`${printable(line)}\n`);
}

export function say(severity: Diagnostic["severity"], message: string, place = "refinery"): void {
  const clipped = message.length > MAX_MESSAGE ? `${message.slice(0, MAX_MESSAGE)}…` : message;
  const text = clipped.split("\n").map(printable).join("\n");
  process.stderr.write(`${printable(place)}: ${severity}: ${text}\n`);
}

function locate(text: string, offset: number): { line: number; start: number; end: number } {
  const breaks = /\r\n?|\n/g;
  let line = 1;
  let start = 0;
  let found = breaks.exec(text);
  for (; found && breaks.lastIndex <= offset; found = breaks.exec(text)) {
    line++;
    start = breaks.lastIndex;
  }
  return { line, start, end: found?.index ?? text.length };
}

/** `file:line:col`, or the file alone. */
export function placeOf({ name, text, linesBefore = 0 }: Source, span: Diagnostic["span"]): string {
  if (!span) return name;
  const { line, start } = locate(text, span.start);
  return `${name}:${linesBefore + line}:${span.start - start + 1}`;
}

/** The line of a span, clipped around it, and a marker below. */
function excerpt(text: string, span: NonNullable<Diagnostic["span"]>): string {
  const { start, end } = locate(text, span.start);
  const from = span.start - start > EXCERPT * 0.7 ? span.start - 20 : start;
  const to = Math.min(end, from + EXCERPT);
  const before = from > start ? "…" : "";
  const line = before + printable(text.slice(from, to)) + (to < end ? "…" : "");
  const marker = "^".padEnd(Math.min(span.end, to) - span.start, "~");
  return `  | ${line}\n  | ${" ".repeat(before.length + span.start - from)}${marker}\n`;
}

export function report(source: Source, diagnostics: readonly Diagnostic[]): void {
  // Errors first, so that a flood of warnings never hides one.
  const ordered = diagnostics.toSorted(
    (a, b) => Number(b.severity === "error") - Number(a.severity === "error"),
  );
  for (const { code, severity, message, span, fix } of ordered.slice(0, MAX_SHOWN)) {
    say(severity, message, placeOf(source, span));
    if (span) process.stderr.write(excerpt(source.text, span));
    if (fix) {
      const flags = Object.entries(fix.dimensions).map(([name, size]) => `--dim ${name}=${size}`);
      process.stderr.write(`  try: ${printable(flags.join(" "))}\n`);
    }
    if (code === "missing-input" || code === "input-size")
      process.stderr.write(
        "  --inputs, --set and --formula give values, and --seed 0 generates them.\n",
      );
  }
  if (ordered.length > MAX_SHOWN) say("note", `${ordered.length - MAX_SHOWN} more`, source.name);
}

/** Runs `work`, showing the diagnostics that it throws against `source`. */
export async function reporting<T>(source: Source, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Error && "diagnostics" in error)) throw error;
    report(source, error.diagnostics as readonly Diagnostic[]);
    throw new Reported();
  }
}

const FILE_FAULTS: Readonly<Record<string, string>> = {
  ENOENT: "no such file or folder. Check the path.",
  ENOTDIR: "no such file or folder. Check the path.",
  EISDIR: "this is a folder. Name a file.",
  EACCES: "permission denied.",
  EROFS: "this is read-only. Choose another place.",
  EFBIG: "the file would be larger than this system allows.",
  EDQUOT: "your disk quota is used up.",
  ENOSPC: "the disk is full.",
};

/** Prints any error as a message, never a stack trace, and gives the exit status for it. */
export function explain(error: unknown): number {
  if (error instanceof Reported) return 1;
  const { message, code, path, syscall } = Object(error) as NodeJS.ErrnoException;
  if (syscall) say("error", FILE_FAULTS[code ?? ""] ?? message, path);
  else if (error instanceof UsageError || error instanceof InputError) say("error", message);
  else if (/allocation failed|Invalid (typed array|array buffer|string) length/.test(message)) {
    say("error", "There is not enough memory. Choose smaller dimensions.");
  } else {
    say(
      "error",
      `${message ?? String(error)}\nThis is a fault in Refinery. Please report it, with the input.`,
    );
  }
  return error instanceof UsageError ? 2 : 1;
}
