import { type Module, modelOfModule, type Sizes, throwOnErrors } from "@refinery/ir";
import { reshape } from "@refinery/tensor";
import type { Document, InputChoice } from "@refinery/workspace";
import { arrayOf, own } from "./inputs/choices.ts";
import { Plan } from "./plan.ts";
import { extentsOf } from "./sizes.ts";

/**
 * The document with a transformed module in place of its own. The module's first arguments are
 * the plan's, and keep their values; `sizes` are those of the new dimensions at which they fit.
 */
export function derivedDocument(
  document: Document,
  before: Plan,
  module: Module,
  sizes: Sizes = {},
): Document {
  const { name, hints } = before.job.source;
  const model = modelOfModule(module, { name, hints: { platforms: hints.platforms } });
  throwOnErrors(model.diagnostics);
  const after = Plan.of(model, { sizes: { ...before.knownSizes, ...sizes } });
  const ports = after.analysis.arguments;
  const inputs = before.analysis.arguments.flatMap((port, i): [string, InputChoice][] => {
    const choice = own(before.job.inputs, port.name);
    if (!choice) return [];
    const gainsAxis = ports[i].shape.length > port.shape.length;
    // A formula's indices would now count along other axes.
    if (!gainsAxis || !(arrayOf(choice) || choice.kind === "formula"))
      return [[ports[i].name, choice]];
    const shape = extentsOf(ports[i].shape, { ...after.sizes, ...before.sizes }) ?? [];
    const tensor = reshape(before.inputs.at(i).tensor, shape);
    const label = choice.kind === "array" ? choice.name : port.name;
    return [[ports[i].name, { kind: "array", name: label, tensor }]];
  });
  return {
    ...document,
    ...after.job,
    inputs: Object.fromEntries(inputs),
    original: undefined,
    reference: undefined,
    played: undefined,
  };
}
