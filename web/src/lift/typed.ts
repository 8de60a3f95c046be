import type { Port } from "@refinery/ir";
import { during, notify, setText, useStore } from "../store/store.ts";
import { settled } from "../worker/derive.ts";
import { startFrom } from "./state.ts";

// A `?` typed over a size would leave that size behind in the module's numbers, so it starts a lift.

/** A slow typist makes a step of each digit that they delete. */
const STEPS_BACK = 8;

/** Where `fixed` has the sizes that are `?` in `typed`, if the two differ in nothing else. */
function replacedSizes(fixed: string, typed: string): { at: number; size: number }[] {
  if (/tensor<[\dx]*\?/.test(fixed)) return [];
  const found: { at: number; size: number }[] = [];
  const digits = /(?<=tensor<(?:\d+x)*)\d+(?=x)/y;
  let at = 0;
  for (const piece of typed.split(/(?<=tensor<[\dx?]*)\?/)) {
    digits.lastIndex = at;
    const [size = ""] = (at > 0 && digits.exec(fixed)) || [];
    if (size) found.push({ at, size: Number(size) });
    if ((at > 0 && !size) || !fixed.startsWith(piece, at + size.length)) return [];
    at += size.length + piece.length;
  }
  return at === fixed.length ? found : [];
}

/** The axis that was typed over, or else the first of that size. */
function axisOf(ports: readonly Port[], text: string, { at, size }: { at: number; size: number }) {
  const axes = ports.flatMap(({ shape, span }, argument) =>
    shape.flatMap((own, axis) => (own === size ? [{ argument, axis, from: span?.end ?? 0 }] : [])),
  );
  const isThere = ({ axis, from }: (typeof axes)[number]) =>
    new RegExp(`^\\s*:\\s*tensor<(\\d+x){${axis}}$`).test(text.slice(from, at));
  return axes.find(isThere) ?? axes.at(0);
}

/** Call after each edit of the text, with that edit's gesture. */
export async function liftIfTyped(gesture: object): Promise<void> {
  const { document, history, opening } = useStore.getState();
  const typed = document.source.text;
  if (!typed.includes("?")) return;
  const earlier = history.past.slice(-STEPS_BACK).filter((moment) => moment.opening === opening);
  const fixed = earlier
    .map((moment) => moment.document.source.text)
    .findLast((text) => replacedSizes(text, typed).length > 0);
  if (fixed === undefined) return;
  during(gesture, () => setText(fixed));
  await settled();
  const { summary, document: now } = useStore.getState();
  if (now.source.text !== fixed) return;
  const [replaced] = replacedSizes(fixed, typed);
  const isValid = summary?.problems.every(({ severity }) => severity !== "error");
  const chosen = summary && isValid ? axisOf(summary.arguments, fixed, replaced) : undefined;
  if (!chosen) return during(gesture, () => setText(typed));
  startFrom(chosen.argument, chosen.axis);
  notify({
    severity: "note",
    message: `A ? alone would leave ${replaced.size} behind in the module's numbers, so the size is back and a lift has started.`,
    until: "edit",
  });
}
