/** The axes under `...` are labelled by their distance from its end, as broadcasting aligns them. */
function labelsOf(text: string, rank: number): string[] {
  const [head, tail] = text.split("...");
  if (tail === undefined) return head.split("");
  const count = Math.max(rank - head.length - tail.length, 0);
  const unnamed = Array.from({ length: count }, (_, i) => `.${count - i}`);
  return [...head.split(""), ...unnamed, ...tail.split("")];
}

/** A label for each axis, or undefined if the config does not suit the ranks. */
export function einsumLabels(
  config: string,
  ranks: readonly number[],
  resultRank: number,
): { inputs: string[][]; output: string[] } | undefined {
  const [left, right] = config.replaceAll(/\s/g, "").split("->");
  const inputs = left.split(",").map((text, i) => labelsOf(text, ranks[i] ?? 0));
  const all = inputs.flat();
  const once = all.filter(
    (label) => label[0] !== "." && all.indexOf(label) === all.lastIndexOf(label),
  );
  const output = labelsOf(right ?? `...${once.toSorted().join("")}`, resultRank);
  const fits =
    inputs.length === ranks.length &&
    inputs.every((labels, i) => labels.length === ranks[i]) &&
    output.length === resultRank &&
    output.every((label, i) => all.includes(label) && output.indexOf(label) === i);
  return fits ? { inputs, output } : undefined;
}
