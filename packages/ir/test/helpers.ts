import { analyze, errorsOf, formatDim, parseModule, printModule, refine } from "@refinery/ir";
import { expect } from "vitest";

/** A module whose @main has this signature and body, followed by other functions. */
export const main = (args, results, body, others = "") =>
  `func.func @main(${args}) -> (${results}) {\n${body}\n}\n${others}`;

export function analysed(text, options?) {
  const { module, diagnostics } = parseModule(text);
  expect(diagnostics).toEqual([]);
  return analyze(module, options);
}

export function valid(text, options?) {
  const analysis = analysed(text, options);
  expect(errorsOf(analysis.diagnostics)).toEqual([]);
  return analysis;
}

export const shapes = (ports) => ports.map(({ shape }) => shape.map(formatDim).join(", "));
export const constraints = (analysis) => analysis.constraints.map(({ text }) => text);

/** The refined text, which must itself verify. */
export function refinedText(text, sizes, options?) {
  const printed = printModule(refine(valid(text), sizes, options).module, { locations: false });
  valid(printed);
  return printed;
}
