import type { Sizes } from "@refinery/ir";
import type { DerivativeOptions } from "@refinery/ir/derivative";
import { create } from "zustand";
import type { Document, Source } from "../store/document.ts";
import { openDocument, useStore, working } from "../store/store.ts";
import { analyst } from "../worker/client.ts";

/** An argument's axis that is to become a dimension. */
export interface Placeholder {
  readonly name: string;
  readonly argument: number;
  readonly axis: number;
  /** By the position of the export, where the dimension is not the axis's whole size. */
  readonly sizes: Readonly<Record<number, number>>;
}

export interface OtherExport {
  readonly source: Source;
  readonly shapes: readonly (readonly unknown[])[];
}

interface LiftState {
  readonly mode: "placeholder" | "batch" | "derivative";
  readonly placeholders: readonly Placeholder[];
  readonly others: readonly OtherExport[];
  readonly answers: Readonly<Record<string, string>>;
  readonly extrapolate: boolean;
  readonly batch: {
    readonly args: readonly number[];
    readonly name: string;
    readonly trailing: boolean;
  };
  readonly derivative: {
    readonly by: readonly string[];
    readonly kind?: string;
    readonly author: boolean;
  };
}

export const NAMES = ["n", "m", "k", "p", "q", "r", "s"];

const BLANK = {
  placeholders: [],
  others: [],
  answers: {},
  extrapolate: false,
  batch: { args: [], name: "b", trailing: false },
  derivative: { by: [], author: false },
};

export const useLift = create<LiftState>(() => ({ mode: "placeholder", ...BLANK }));

/** By the model's opening, so that undoing a lift leads back to its exports. */
const setAside = new WeakMap<object, { lift: LiftState; source: Source }>();

useStore.subscribe(({ opening, document }, before) => {
  let { source } = before.document;
  if (opening !== before.opening) {
    setAside.set(before.opening, { lift: useLift.getState(), source });
    const known = setAside.get(opening);
    useLift.setState(known?.lift ?? BLANK);
    source = known?.source ?? document.source;
  }
  // Answers go by line, so they do not outlive an edit.
  if (document.source !== source) useLift.setState({ answers: {} });
});

export function toggleAxis(argument: number, axis: number): void {
  useLift.setState(({ placeholders }) => {
    const rest = placeholders.filter((other) => other.argument !== argument || other.axis !== axis);
    const name = NAMES.find((free) => rest.every((other) => other.name !== free));
    const isNew = rest.length === placeholders.length && name !== undefined;
    return {
      placeholders: isNew ? [...rest, { name, argument, axis, sizes: {} }] : rest,
      answers: {},
    };
  });
}

/** Opens the Lift tab with this axis as the only placeholder. */
export function startFrom(argument: number, axis: number): void {
  useLift.setState({ mode: "placeholder", placeholders: [] });
  toggleAxis(argument, axis);
  useStore.setState({ sourceTab: "lift", half: "source" });
}

export function changePlaceholder(index: number, change: Partial<Placeholder>): void {
  useLift.setState(({ placeholders }) => ({
    placeholders: placeholders.with(index, { ...placeholders[index], ...change }),
    answers: {},
  }));
}

export function removeExport(index: number): void {
  useLift.setState(({ others, placeholders }) => ({
    others: others.toSpliced(index, 1),
    placeholders: placeholders.map((each) => ({ ...each, sizes: {} })),
    answers: {},
  }));
}

/** Opened as a document of its own, so that the fixed one stays among the recent models. */
export async function adopt(
  source: Source,
  sizes: Sizes,
  changes: Partial<Document> = {},
): Promise<void> {
  const { document } = useStore.getState();
  const job = await analyst.call("lift", "derive", source, sizes);
  if (useStore.getState().document.source !== document.source) return;
  openDocument({ ...document, ...job, original: undefined, reference: undefined, ...changes });
  useStore.setState({ sourceTab: "source" });
}

/** `isAuthors` takes it from the VJP that the model's file holds. */
export async function openDerivative(
  options: DerivativeOptions,
  isAuthors: boolean,
): Promise<void> {
  const { source, original, title, notes } = useStore.getState().document;
  const making = analyst.call("lift", "derivative", options, isAuthors ? original : undefined);
  const made = await working("Differentiating", making);
  if (useStore.getState().document.source !== source) return;
  const basis = isAuthors
    ? "from the VJP that its author stored"
    : "of the program as written: an export keeps no `stop_gradient` or custom rule";
  await adopt(
    made.source,
    {},
    {
      title: `Derivative of ${title}`,
      notes: [
        `This derivative is ${basis}.`,
        ...(notes ? ["The model's own notes follow.", "---", notes] : []),
      ].join("\n\n"),
      shown: made.first,
      fit: undefined,
    },
  );
}
