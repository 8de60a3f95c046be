import type { Document } from "../store/document.ts";

const MAX_LENGTH = 160;

/** A line that tells a saved model from its other versions: its data, sizes, scalars and notes. */
export function detailOf({ inputs, sizes, notes }: Document): string {
  const choices = Object.entries(inputs);
  const parts = new Set([
    ...choices.flatMap(([, choice]) => (choice.kind === "array" ? [choice.name] : [])),
    ...Object.entries(sizes).map(([name, size]) => `${name} = ${size}`),
    ...choices.flatMap(([name, choice]) =>
      choice.kind === "value" ? [`${name} = ${choice.text.slice(0, 24)}`] : [],
    ),
    notes
      .slice(0, MAX_LENGTH)
      .replace(/[\s#]+/g, " ")
      .trim(),
  ]);
  return [...parts].filter(Boolean).join(" · ").slice(0, MAX_LENGTH);
}
