import type { Diagnostic, Module } from "@refinery/ir";
import {
  authorDerivative,
  type DerivativeOptions,
  differentiate,
  hasAuthorDerivative,
} from "@refinery/ir/derivative";
import { portIndex } from "@refinery/runner";
import type { Opened } from "./open.ts";

/** As `DerivativeOptions`, but by name. */
export interface DerivativeRequest {
  readonly mode: DerivativeOptions["mode"];
  readonly wrt: readonly string[];
  readonly of?: string | undefined;
  /** Use the VJP that the author stored. */
  readonly author?: boolean | undefined;
}

export function derivative(
  { model, analysis, plan, document }: Opened,
  request: DerivativeRequest,
): { module: Module; notes: Diagnostic[] } {
  plan.check();
  const { mode, of } = request;
  const options = {
    mode,
    wrt: request.wrt.map((key) => portIndex(analysis.arguments, key, "argument")),
    of: of === undefined ? undefined : portIndex(analysis.results, of, "result"),
  };
  const original = model.original ?? document?.original;
  if (request.author) return { ...authorDerivative(analysis, original, options), notes: [] };
  const offer =
    mode !== "jvp" && hasAuthorDerivative(original)
      ? " This file holds its author's own too: ask for that with --author."
      : "";
  const message = `This is the derivative of the program as written: an export keeps no stop_gradient or custom rule.${offer}`;
  return {
    ...differentiate(analysis, options),
    notes: [{ code: "as-written", severity: "note", message }],
  };
}
