// What a document asks a fit to do, of the model as it now is.
import type { Port } from "@refinery/ir";
import { isComplex, isFloat } from "@refinery/tensor";
import type { FitSetup } from "@refinery/workspace";
import type { Summary } from "../store/derived.ts";
import type { Document } from "../store/document.ts";

export const isSmooth = ({ dtype }: Port): boolean => isFloat(dtype) || isComplex(dtype);
export const canMatch = (port: Port): boolean => isSmooth(port) && port.shape.length > 0;
export const canMinimise = ({ dtype, shape }: Port): boolean =>
  isFloat(dtype) && shape.length === 0;

export interface Goal {
  readonly result: Port;
  readonly isLikelihood: boolean;
  /** With its result named, and without what the model no longer has. */
  readonly setup: FitSetup;
}

/** Undefined for a model with no result to fit. */
export function goalOf(
  { fit, shown }: Pick<Document, "fit" | "shown">,
  summary: Summary | undefined,
): Goal | undefined {
  const results = summary?.results.filter(isSmooth) ?? [];
  const arrays = results.filter(canMatch);
  const scalar = results.find(canMinimise);
  const result =
    results.find(({ name }) => name === fit?.result) ??
    (fit && !fit.observed && fit.result === undefined ? scalar : undefined) ??
    arrays.find(({ name }) => name === shown) ??
    arrays.at(0) ??
    scalar;
  if (!summary || !result) return undefined;
  const free = fit?.free.filter(({ name }) => summary.arguments.some((each) => each.name === name));
  const setup = { ...fit, free: free ?? [], result: result.name };
  return { result, setup, isLikelihood: !setup.observed && canMinimise(result) };
}

/** What the set-up still lacks, if anything. */
export function lackOf({ setup, isLikelihood }: Goal): string | undefined {
  if (!isLikelihood && !setup.observed) return "Drop or paste a table of measurements.";
  return setup.free.length === 0 ? "Tick the inputs that the fit may change." : undefined;
}
