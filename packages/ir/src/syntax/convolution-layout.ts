import { asInt, asInts, attr, type Attribute, type Attributes } from "../core/attributes.ts";
import type { Scanner } from "./scanner.ts";

// `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`, and the nine fields that it stands for.

const GROUPS = [
  ["", "input", { b: "batch", f: "feature" }],
  ["x", "kernel", { i: "input_feature", o: "output_feature" }],
  ["->", "output", { b: "batch", f: "feature" }],
] as const;

export function parseConvolutionLayout(s: Scanner): Attribute {
  const fields: Record<string, Attribute> = {};
  for (const [separator, side, letters] of GROUPS) {
    if (separator) s.expect(separator);
    const start = s.start();
    const labels = s.bracketed("[", () => (s.atNumber() ? s.number() : s.identifier()));
    const axis = (label: string): number => {
      const found = labels.indexOf(label);
      return found < 0 ? s.fail(`This layout lacks '${label}'.`, start) : found;
    };
    for (const [letter, role] of Object.entries(letters)) {
      fields[`${side}_${role}_dimension`] = attr.int(axis(letter));
    }
    fields[`${side}_spatial_dimensions`] = attr.ints(labels.slice(2).map((_, i) => axis(`${i}`)));
  }
  return attr.struct("stablehlo.conv", fields);
}

/** Undefined when the fields do not name each axis once. */
export function printConvolutionLayout(fields: Attributes): string | undefined {
  let text = "";
  for (const [separator, side, letters] of GROUPS) {
    const spatial = asInts(fields[`${side}_spatial_dimensions`]) ?? [];
    const byAxis = new Map(spatial.map((axis, i) => [axis, `${i}`]));
    for (const [letter, role] of Object.entries(letters)) {
      byAxis.set(asInt(fields[`${side}_${role}_dimension`]) ?? 0, letter);
    }
    const labels = Array.from({ length: spatial.length + 2 }, (_, axis) => byAxis.get(axis));
    if (labels.includes(undefined)) return undefined;
    text += `${separator}[${labels.join(", ")}]`;
  }
  return text;
}
