// What the runner is doing, and what each event makes of that. control.ts carries it out.

export type Activity =
  | { readonly kind: "idle" }
  /** A choice has changed, and a run will follow by itself. */
  | { readonly kind: "due" }
  /** It carries out the order, if any, and then takes the steps. */
  | { readonly kind: "running"; readonly order?: Order | undefined; readonly steps: number }
  | { readonly kind: "playing" }
  /** Anything else that needs the runner, such as a sweep. */
  | { readonly kind: "task"; readonly label: string };

/** `run` computes the step on screen from the present choices, and `reset` computes step 1. */
export type Order = "run" | "reset";

export type Event =
  | { readonly type: Order | "step" | "play" | "pause" | "stop" }
  /** While Live is on. A half-typed module is not worth compiling, so that change is `unsettled`. */
  | { readonly type: "change"; readonly unsettled: boolean }
  | { readonly type: "task"; readonly label: string };

export interface Transition {
  readonly to: Activity;
  /** Whether what is under way is dropped. Otherwise it finishes, and the new activity goes on from it. */
  readonly interrupts: boolean;
}

export const IDLE: Activity = { kind: "idle" };

export function isStepping({ kind }: Activity): boolean {
  return kind === "running" || kind === "playing";
}

export function transition(from: Activity, event: Event): Transition {
  const anew = (to: Activity): Transition => ({ to, interrupts: true });
  const then = (to: Activity): Transition => ({ to, interrupts: false });
  // No step is ever cut short by another, so none is lost or taken twice.
  const joining = isStepping(from) ? then : anew;
  const queue = from.kind === "running" ? from : ({ kind: "running", steps: 0 } as const);
  switch (event.type) {
    case "stop":
      return anew(IDLE);
    case "task":
      return anew({ kind: "task", label: event.label });
    case "run":
    case "reset":
      return anew({ kind: "running", order: event.type, steps: 0 });
    case "step":
      return joining({ ...queue, steps: queue.steps + 1 });
    case "play":
      return joining({ kind: "playing" });
    case "pause":
      return then(from.kind === "playing" ? queue : from);
    case "change":
      // Play takes it up at its next step, and a task keeps to the choices that it began with.
      if (from.kind === "playing" || from.kind === "task") return then(from);
      if (from.kind === "running" && (from.steps > 0 || !event.unsettled)) {
        return then({ ...from, order: from.order ?? "run" });
      }
      return anew({ kind: "due" });
  }
}
