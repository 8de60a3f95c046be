// A user's hands and eyes on a tab of browser.ts.
import { resolveObjectURL } from "node:buffer";
import { toValues } from "@refinery/tensor";
import { vi } from "vitest";
import type { Browser, Tab } from "./browser.ts";

/** Resolves once the store's state passes the test. */
export function until(store, test) {
  return new Promise<void>((resolve) => {
    const check = () => test(store.getState()) && (unsubscribe(), resolve());
    const unsubscribe = store.subscribe(check);
    check();
  });
}

/** The file that an action hands to the browser. */
export async function downloaded(action: () => Promise<unknown>) {
  let saved;
  const link = { href: "", download: "", click: () => (saved = resolveObjectURL(link.href)) };
  vi.stubGlobal("document", { createElement: () => link });
  try {
    await action();
  } finally {
    vi.unstubAllGlobals();
  }
  URL.revokeObjectURL(link.href);
  return saved && { name: link.download, bytes: new Uint8Array(await saved.arrayBuffer()) };
}

export function using(tab: Tab) {
  const { control, store, sweeping, debug } = tab;
  const { useRun } = tab.runState;
  control.startRunning();
  const user = {
    ...tab,
    run: () => useRun.getState(),
    /** Waits until nothing more will happen by itself. */
    async rest() {
      await tab.derive.settled();
      await until(useRun, ({ activity }) => activity.kind === "idle");
    },
    async do(action: () => unknown) {
      await action();
      await user.rest();
    },
    /** By the result's short name. */
    shown: (name: string) => {
      return toValues(useRun.getState().output.results.get(`result.${name}`)).map(Number);
    },
    /** As its field or slider does, which keeps the range. */
    type(name: string, value: number | string) {
      const { range } = tab.state().document.inputs[name] ?? {};
      store.setInput(name, { kind: "value", text: String(value), ...(range && { range }) });
    },
    set: (name: string, value: number | string) => user.do(() => user.type(name, value)),
    /** Plays until exactly that many more steps are on screen. */
    play: async (steps: number) => {
      const last = useRun.getState().output.step + steps;
      const unsubscribe = useRun.subscribe(({ output, activity }) => {
        if (output.step >= last && activity.kind === "playing") control.pause();
      });
      await user.do(control.play);
      unsubscribe();
    },
    async sweep(form) {
      sweeping.fillIn(form);
      await user.do(sweeping.sweep);
      return sweeping.useSweep.getState().curve;
    },
    /** The outcome, with each parameter under its label in `of`. */
    async fit() {
      await user.do(tab.fitting.fit);
      const { fitted, failure } = tab.fitting.useFit.getState();
      if (failure.length > 0) throw new Error(failure[0].message);
      const { labels, values, errors } = fitted.outcome;
      const entries = labels.map((label, i) => [label, { value: values[i], error: errors?.[i] }]);
      return { ...fitted.outcome, of: Object.fromEntries(entries) };
    },
    async debugging(action: () => void) {
      action();
      await until(debug.useDebug, ({ tasks }) => tasks === 0);
      await new Promise(setImmediate);
      return debug.useDebug.getState();
    },
    link: async () =>
      tab.client.analyst.call("share", "fragment", await tab.pinned.pinnedDocument()),
  };
  return user;
}

export const newUser = (browser: Browser) => using(browser.newTab());
