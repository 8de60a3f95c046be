import { arrayOf, choiceOf } from "@refinery/runner";
import { hasSlider } from "../inputs/range.ts";
import { mentions } from "../sizes/mentions.ts";
import type { Summary } from "../store/derived.ts";
import { dimensionKey, type Document, inputKey, own } from "../store/document.ts";

/** The dimensions and scalar inputs that could have a slider in a presentation. */
export function slidersOf(
  { inputs, labels, sliders, fit }: Document,
  summary: Summary | undefined,
) {
  // An array has the size that it has, and a presentation cannot give other data.
  const fixed = (summary?.arguments ?? []).flatMap(({ name, shape }) =>
    arrayOf(own(inputs, name)) ? shape : [],
  );
  const measured = fit?.observed && summary?.results.find(({ name }) => name === fit.result);
  fixed.push(...(measured?.shape ?? []));
  const free = summary?.dimensions.filter(({ name }) => !fixed.some((dim) => mentions(dim, name)));
  const dimensions = (free ?? []).map((dimension) => {
    const { name } = dimension;
    return { key: dimensionKey(name), name, label: own(labels?.dimensions ?? {}, name), dimension };
  });
  const scalars = (summary?.arguments ?? []).flatMap((port, index) => {
    const { name } = port;
    const choice = choiceOf(inputs, port, index);
    if (port.shape.length > 0 || port.contents || !hasSlider(port.dtype) || choice.kind !== "value")
      return [];
    return [{ key: inputKey(name), name, label: own(labels?.arguments ?? {}, name), port, choice }];
  });
  return [...dimensions, ...scalars].map((each) => ({
    ...each,
    shown: sliders?.includes(each.key) ?? true,
  }));
}
