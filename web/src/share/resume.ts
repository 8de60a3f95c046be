// A played state is too large to save at every step, so a tab notes the way to it for its next load.
import { sharedCourse, withoutState } from "@refinery/runner";
import type { Course } from "@refinery/workspace";
import { replayTo } from "../run/control.ts";
import { onward, useRun } from "../run/state.ts";
import { own } from "../store/document.ts";
import { attempt, notify, useStore } from "../store/store.ts";
import { formatCount } from "../ui/format.ts";
import { savedVersion } from "./autosave.ts";

const KEY = "refinery.play";

interface Note {
  readonly version: string;
  /** With no array in it. They are those of the saved document. */
  readonly course: Course;
}

/** Notes the step on screen. False if there is one that could not be noted. */
function note(): boolean {
  const state = useStore.getState();
  const { output } = useRun.getState();
  if (!output) return true;
  sessionStorage.removeItem(KEY);
  const played = onward(output, "again", state);
  if (!played || played.step === 1 || played === state.document.played) return true;
  const course = withoutState(sharedCourse(played, state.document.inputs));
  const version = savedVersion();
  if (!course || version === undefined) return false;
  try {
    const text = JSON.stringify({ version, course } satisfies Note, (_, value: unknown) =>
      isArrayChoice(value) ? { kind: "array" } : value,
    );
    sessionStorage.setItem(KEY, text);
    return true;
  } catch {
    // The storage is full.
    return false;
  }
}

const isArrayChoice = (value: unknown): boolean =>
  typeof value === "object" && value !== null && "kind" in value && value.kind === "array";

/** Offers the step that this tab showed of the open model before it was loaded again. */
export function offerStep(): void {
  const found = JSON.parse(sessionStorage.getItem(KEY) ?? "null") as Note | null;
  if (!found || found.version !== savedVersion()) return;
  const { inputs } = useStore.getState().document;
  const legs = found.course.legs.map((leg) => {
    const choices = Object.entries(leg.inputs).map(
      ([name, choice]) => [name, isArrayChoice(choice) ? own(inputs, name)! : choice] as const,
    );
    return { ...leg, inputs: Object.fromEntries(choices) };
  });
  const { step } = found.course;
  notify({
    severity: "note",
    message: `Play was at step ${formatCount(step)} before this page was loaded again.`,
    actions: [{ label: "Replay to that step", run: () => attempt(replayTo({ step, legs })) }],
    until: "edit",
  });
}

export function startNoting(): void {
  // A phone may close a hidden tab with no other warning.
  addEventListener("visibilitychange", note);
  addEventListener("beforeunload", (event) => note() || event.preventDefault());
}
