// What an input held before, so that trying another source of values costs nothing.
import { type Document, type InputChoice, own } from "../store/document.ts";
import type { State } from "../store/store.ts";

/** A generator's kind, or else the choice's. */
export const sourceOf = (choice: InputChoice): string =>
  choice.kind === "generator" ? choice.generator.kind : choice.kind;

/** The argument's latest choice from a source, if the open model ever had one. */
export function earlierChoice(
  { history, opening }: State,
  name: string,
  source: string,
): InputChoice | undefined {
  const from = ({ inputs }: Document) => {
    const choice = own(inputs, name);
    return choice && sourceOf(choice) === source ? choice : undefined;
  };
  const last = history.past.findLast((each) => each.opening === opening && from(each.document));
  return from((last ?? opening).document);
}

const arraysOf = ({ inputs }: Document) =>
  Object.entries(inputs).filter(([, { kind }]) => kind === "array");

/** Whether an array that came with the model has been given up. */
export function leftOpenedData({ document, opening }: State): boolean {
  return arraysOf(opening.document).some(([name, array]) => own(document.inputs, name) !== array);
}

/** The arrays that came with the model, at their sizes. Scalars and all else stay as they are. */
export function openedData({ document, opening }: State): Partial<Document> {
  return {
    sizes: opening.document.sizes,
    inputs: { ...document.inputs, ...Object.fromEntries(arraysOf(opening.document)) },
  };
}
