import type { Summary } from "../store/derived.ts";
import { type Document, inputKey, own } from "../store/document.ts";

/** The key of the tensor in view: the user's choice if the model has it, else the first array. */
function shownKey(shown: string | undefined, summary: Summary | undefined): string | undefined {
  if (!summary) return shown;
  const { results } = summary;
  const keys = [
    ...results.map(({ name }) => name),
    ...summary.arguments.map(({ name }) => inputKey(name)),
  ];
  if (shown !== undefined && keys.includes(shown)) return shown;
  return (results.find(({ shape }) => shape.length > 0) ?? results.at(0))?.name;
}

/** It, and the tensors that its plot draws with it. */
export function keysInView(
  { shown, plots }: Pick<Document, "shown" | "plots">,
  summary: Summary | undefined,
): string[] {
  const key = shownKey(shown, summary);
  if (key === undefined) return [];
  const { x, overlays = [] } = own(plots, key) ?? {};
  return [key, ...(x === undefined ? [] : [x]), ...overlays.map(({ name }) => name)];
}
