import { fromValues } from "@refinery/tensor";
import { type Document, newDocument, textSource } from "../store/document.ts";
import { beginOpening, openDocument, useStore } from "../store/store.ts";
import { analyst } from "../worker/client.ts";
import type { Example } from "./examples.ts";

async function fetchText(name: string): Promise<string> {
  const response = await fetch(`${import.meta.env.BASE_URL}gallery/${name}`).catch(() => undefined);
  if (!response?.ok) throw new Error(`The example's file ${name} could not be fetched. Try again.`);
  return response.text();
}

interface Readings {
  readonly inputs: Readonly<Record<string, number[]>>;
  readonly observed: number[];
  readonly sigma: number;
}

async function choicesOf({ id, choices, hasReadings }: Example): Promise<Partial<Document>> {
  if (!hasReadings) return choices;
  const { inputs, observed, sigma } = JSON.parse(await fetchText(`${id}.json`)) as Readings;
  const named = (values: number[]) => ({
    name: "readings",
    tensor: fromValues("f64", [values.length], values),
  });
  const arrays = Object.entries(inputs).map(
    ([name, values]) => [name, { kind: "array", ...named(values) }] as const,
  );
  const error = { name: String(sigma), tensor: fromValues("f64", [], [sigma]) };
  return {
    ...choices,
    inputs: { ...Object.fromEntries(arrays), ...choices.inputs },
    fit: { free: [], ...choices.fit, observed: named(observed), sigma: error },
  };
}

/** It opens on its notes, unless another tab is named. */
export async function openExample(example: Example, sourceTab?: string): Promise<void> {
  const { id, title } = example;
  const isLatest = beginOpening();
  const [text, notes, choices] = await Promise.all([
    fetchText(`${id}.mlir`),
    fetchText(`${id}.md`),
    choicesOf(example),
  ]);
  if (!isLatest()) return;
  openDocument(
    { ...newDocument(textSource(`${id}.mlir`, text)), title, notes, ...choices },
    [],
    id,
  );
  if (sourceTab) useStore.setState({ sourceTab });
  // An export opens with its size checks. The physics is where the largest array is.
  const { opened } = useStore.getState();
  const [largest] = await analyst.call("shapes", "shapeGroups");
  if (largest?.range && useStore.getState().opened === opened) {
    useStore.setState({ revealed: { ...largest.range, quietly: true } });
  }
}
