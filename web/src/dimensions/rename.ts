import { dimensionKey, type Document, own, without } from "../store/document.ts";

function rekey<T>(record: Readonly<Record<string, T>>, from: string, to: string) {
  const value = own(record, from);
  return value === undefined ? record : { ...without(record, from), [to]: value };
}

/** Gives a dimension another name, which its size, its slider and the formulas follow. */
export function renamed(document: Document, from: string, to: string): Partial<Document> {
  const { labels } = document;
  const original =
    Object.keys(document.rename).find((key) => document.rename[key] === from) ?? from;
  const inputs = Object.entries(document.inputs).map(([name, choice]) => {
    if (choice.kind !== "formula") return [name, choice] as const;
    const formula = choice.formula.replace(
      /(?<![\p{L}\p{N}_.])[\p{L}_][\p{L}\p{N}_]*(?![\p{L}\p{N}_(])/gu,
      (word) => (word === from ? to : word),
    );
    return [name, formula === choice.formula ? choice : { ...choice, formula }] as const;
  });
  return {
    rename:
      to === original ? without(document.rename, original) : { ...document.rename, [original]: to },
    sizes: rekey(document.sizes, from, to),
    sizeRanges: rekey(document.sizeRanges, from, to),
    inputs: Object.fromEntries(inputs),
    sliders: document.sliders?.map((key) => (key === dimensionKey(from) ? dimensionKey(to) : key)),
    labels: labels?.dimensions
      ? { ...labels, dimensions: rekey(labels.dimensions, from, to) }
      : labels,
  };
}
