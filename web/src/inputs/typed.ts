import { type Port, sizesFromInputs } from "@refinery/ir";
import { arrayOf, isStandIn } from "@refinery/runner";
import { type Document, type InputChoice, own } from "../store/document.ts";
import type { State } from "../store/store.ts";

/** `1 2 3` and `1, 2, 3` are lists too. `1,5` and `1,000,000` may each be one number. */
function bracketed(text: string): string {
  const parts = text.split(/[\s,;]+/).filter(Boolean);
  const isAmbiguous = /^-?\d+,\d+$|^-?\d{1,3}(,\d{3})+$|\d,\d.*[\s;]|[\s;].*\d,\d/.test(text);
  const isList = parts.length > 1 && !isAmbiguous && parts.every((part) => /\w/.test(part));
  return isList && !text.includes("[") ? `[${parts.join(", ")}]` : text;
}

/** Values typed for an array. A list sets its dimensions, unless other data holds them. */
export function typedValues(
  { document, summary, sizing }: State,
  port: Port,
  typed: string,
): Partial<Document> {
  const choice: InputChoice = { kind: "value", text: bracketed(typed.trim()) };
  if (!summary || !arrayOf(choice)) return { inputs: { ...document.inputs, [port.name]: choice } };
  // Beside real data, a default is a value that someone forgot.
  const kept = Object.entries(document.inputs).filter(([, other]) => !isStandIn(other));
  const inputs = { ...Object.fromEntries(kept), [port.name]: choice };
  const arrays = summary.arguments.map(({ name }) => arrayOf(own(inputs, name)));
  const { sizes, diagnostics } = sizesFromInputs(summary, arrays);
  // With the sizes held as they are, the error is on the list just typed.
  const settled = diagnostics.length === 0 ? sizes : sizing?.sizes;
  return { inputs, sizes: { ...document.sizes, ...settled } };
}
