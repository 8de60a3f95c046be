import type { Tensor } from "@refinery/tensor";
import type { Analysis } from "../analysis/analysis.ts";
import { DiagnosticError, throwOnErrors } from "../core/diagnostic.ts";
import type { SizedModule } from "../transform/sized/form.ts";
import { layOut } from "./layout.ts";
import { type Listing, sourceOf } from "./listing.ts";
import { defineMain } from "./main.ts";
import { roughForm, sizedForm } from "./reading.ts";
import { Terms } from "./term.ts";
import { Translator } from "./translate.ts";

export { CONSTANTS_SUFFIX, shortType } from "./layout.ts";
export type { Line, Listing, Mention } from "./listing.ts";

export interface Python {
  readonly source: string;
  /** What the source loads from the file of constants beside it. Often empty. */
  readonly arrays: ReadonlyMap<string, Tensor>;
}

function list(analysis: Analysis, form: (analysis: Analysis) => SizedModule): Listing {
  const ranges = new Map(
    analysis.dimensions.map(({ name, min, max }) => [name, [min, max] as const]),
  );
  const [w, sized] = [new Terms((name) => ranges.get(name) ?? [0, Infinity]), form(analysis)];
  return layOut(w, defineMain(w, new Translator(w, sized), sized, analysis));
}

/** The model as Python to be read. What JAX cannot spell is a plain call, with a refusal. */
export function listPython(analysis: Analysis): Listing {
  throwOnErrors(analysis.diagnostics);
  try {
    return list(analysis, sizedForm);
  } catch (fault) {
    if (!(fault instanceof DiagnosticError) || fault.diagnostics[0].code === "too-large")
      throw fault;
    return { ...list(analysis, roughForm), refusals: fault.diagnostics };
  }
}

/** The model as JAX source with a function `main`. Throws for what JAX cannot spell. */
export function writePython(analysis: Analysis): Python {
  const listing = list(analysis, sizedForm);
  throwOnErrors(listing.refusals.slice(0, 1));
  return { source: sourceOf(listing), arrays: listing.arrays };
}
