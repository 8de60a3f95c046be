import { InputError } from "@refinery/tensor";
import type { Span } from "./module.ts";

/** Shared by the editor, the command line and the bridge. Plain data. */
export interface Diagnostic {
  readonly code: string;
  readonly severity: "error" | "warning" | "note";
  /** What is wrong and how to go on, in the user's terms. */
  readonly message: string;
  readonly span?: Span | undefined;
  readonly fix?: { readonly label: string; readonly dimensions: Readonly<Record<string, number>> };
}

export function error(code: string, message: string, span?: Span): Diagnostic {
  return { code, severity: "error", message, span };
}

export function errorsOf(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  return diagnostics.filter((diagnostic) => diagnostic.severity === "error");
}

/** Bad input that has a place in the module's text. */
export class DiagnosticError extends InputError {
  override readonly name: string = "DiagnosticError";
  readonly diagnostics: readonly Diagnostic[];

  constructor(diagnostics: readonly Diagnostic[]) {
    super(diagnostics.map((diagnostic) => diagnostic.message).join("\n"));
    this.diagnostics = diagnostics;
  }
}

export function fail(code: string, message: string, span?: Span): never {
  throw new DiagnosticError([error(code, message, span)]);
}

export function throwOnErrors(diagnostics: readonly Diagnostic[]): void {
  const errors = errorsOf(diagnostics);
  if (errors.length > 0) throw new DiagnosticError(errors);
}

export const grouped = (count: number | bigint): string => count.toLocaleString("en-US");
