import type { Labels, PlotChoice } from "@refinery/workspace";
import { inputKey, own } from "../store/document.ts";

type Part = PlotChoice["part"];

/** Says which real number stands for a complex one. `part` is undefined for a real value. */
export function partLabel(name: string, part: Part): string {
  if (!part) return name;
  if (part === "magnitude") return `|${name}|`;
  return `${{ phase: "arg", real: "Re", imaginary: "Im" }[part]} ${name}`;
}

/** The author's unit for a result, or for the key of an input or a dimension. */
export function unitOf(labels: Labels | undefined, key: string, part?: Part): string | undefined {
  if (part === "phase") return "rad";
  const [, kind, name = key] = /^(input|dimension)\.(.*)/s.exec(key) ?? [];
  const table = kind ? labels?.[kind === "input" ? "arguments" : "dimensions"] : labels?.results;
  return own(table ?? {}, name)?.unit?.trim() || undefined;
}

/** Of an input or of one of its elements, such as `rates[2]`. */
export function unitOfInput(labels: Labels | undefined, label: string): string | undefined {
  return unitOf(labels, inputKey(label.replace(/\[[\d, ]+\]$/, "")));
}

export function withUnit(label: string, unit: string | undefined): string {
  return unit && !label.includes(`(${unit})`) ? `${label} (${unit})` : label;
}
