import type { Diagnostic } from "@refinery/ir";

/** Lines and columns count from 1, under the names that Monaco uses. */
export interface TextRange {
  readonly startLineNumber: number;
  readonly startColumn: number;
  readonly endLineNumber: number;
  readonly endColumn: number;
}

/** A diagnostic with its place worked out. */
export interface Problem extends Diagnostic {
  readonly range?: TextRange | undefined;
  /** The argument whose input is at fault. */
  readonly argument?: string | undefined;
}

/** How a task in a worker fails. */
export class ProblemError extends Error {
  override readonly name: string = "ProblemError";
  readonly problems: readonly Problem[];

  constructor(problems: readonly Problem[]) {
    super(problems.map((problem) => problem.message).join("\n"));
    this.problems = problems;
  }
}

export function isCancelled(error: unknown): boolean {
  return error instanceof DOMException && error.name === "AbortError";
}

/** How Chromium, Firefox, Safari and Vite each say that a script or a style did not arrive. */
const NOT_LOADED = /dynamically imported module|Importing a module script|Unable to preload/;

export function isNotLoaded(error: unknown): boolean {
  return error instanceof Error && NOT_LOADED.test(error.message);
}

export function problemsOf(error: unknown): readonly Problem[] {
  if (error instanceof ProblemError) return error.problems;
  if (isNotLoaded(error)) {
    const message =
      "This part of the page could not be loaded: its server has stopped, or the network is down. Start it again and reload. Your work stays in this browser.";
    return [{ code: "not-loaded", severity: "error", message }];
  }
  const message = error instanceof Error ? error.message : String(error);
  return [{ code: "failed", severity: "error", message }];
}
