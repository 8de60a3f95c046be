import type { Source } from "@refinery/workspace";

export type { Document, Feedback, InputChoice, SliderRange, Source } from "@refinery/workspace";
export { own } from "@refinery/runner";
export { newDocument } from "@refinery/workspace";

export function textSource(name: string, text: string): Source {
  return { name, text, resources: new Map(), hints: {} };
}

export function dimensionKey(name: string): string {
  return `dimension.${name}`;
}

export function inputKey(argument: string): string {
  return `input.${argument}`;
}

/** A result or input as the page calls it: `result.energy` is `energy`. */
export function labelOf(key: string): string {
  if (key.startsWith("input.")) return `${key.slice(6)} (input)`;
  return key.replace(/^result\.(.+)$|^result\['([^']+)'\]$/s, "$1$2");
}

export function without<T>(record: Readonly<Record<string, T>>, name: string): Record<string, T> {
  return Object.fromEntries(Object.entries(record).filter(([key]) => key !== name));
}
