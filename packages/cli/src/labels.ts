import type { Analysis } from "@refinery/ir";
import { nameLookup } from "@refinery/runner";
import { InputError } from "@refinery/tensor";
import type { Label, Labels } from "@refinery/workspace";

/** By the name of a dimension, an argument or a result. */
export interface NewLabels {
  readonly describe?: Readonly<Record<string, string>>;
  readonly unit?: Readonly<Record<string, string>>;
}

export function labelsOf(
  analysis: Analysis,
  earlier: Labels | undefined,
  options: NewLabels,
): Labels | undefined {
  const given = { description: options.describe ?? {}, unit: options.unit ?? {} };
  const kinds = ["dimensions", "arguments", "results"] as const;
  let labels = earlier;
  for (const field of ["description", "unit"] as const) {
    for (const [key, text] of Object.entries(given[field])) {
      const found = kinds.flatMap((kind) => {
        const at = nameLookup(analysis[kind])(key);
        return at === undefined ? [] : [{ kind, name: analysis[kind][at].name }];
      });
      if (found.length === 0) {
        const names = kinds.flatMap((kind) => analysis[kind].map((item) => item.name));
        throw new InputError(`The model has nothing called ${key}. It has ${names.join(", ")}.`);
      }
      const exact = found.filter(({ name }) => name === key);
      for (const { kind, name } of exact.length > 0 ? exact : found) {
        const label: Label = {
          ...new Map(Object.entries(labels?.[kind] ?? {})).get(name),
          [field]: text,
        };
        labels = { ...labels, [kind]: { ...labels?.[kind], [name]: label } };
      }
    }
  }
  return labels;
}
