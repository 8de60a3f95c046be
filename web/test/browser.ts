// The page without its views, under Node. Each tab and each worker is a fresh evaluation of the real
// source, so they share nothing but what a browser's would: storage, locks and messages.
import { readFile } from "node:fs/promises";
import { buildSync } from "esbuild";
import { IDBFactory } from "fake-indexeddb";
import "fake-indexeddb/auto";

type Page = typeof import("./page.ts");
export type Tab = Page & { window: ReturnType<Browser["window"]>; close(): void };

function compile(entry: string, globals: string[]) {
  const { outputFiles } = buildSync({
    entryPoints: [new URL(entry, import.meta.url).pathname],
    bundle: true,
    write: false,
    format: "cjs",
    external: ["onnxruntime-web", "*?url"],
    loader: { ".css": "empty" },
    define: { "import.meta.env.BASE_URL": '"./"', "import.meta.url": '"http://localhost/"' },
  });
  // oxlint-disable-next-line typescript/no-implied-eval -- our own source, with a tab's globals
  const evaluate = new Function("module", ...globals, outputFiles[0].text);
  return (scope) => {
    const module = { exports: {} };
    evaluate(module, ...globals.map((name) => scope[name]));
    return module.exports;
  };
}

const startWorker = compile("../src/tasks/main.ts", ["globalThis", "crossOriginIsolated"]);
let startPage;

function storage(items: Map<string, string>) {
  return {
    getItem: (key) => items.get(key) ?? null,
    setItem: (key, value) => void items.set(key, value),
    removeItem: (key) => void items.delete(key),
  };
}

/** One profile of a browser. */
export class Browser {
  readonly indexedDB = new IDBFactory();
  private readonly local = new Map();
  private readonly locks = new Set<string>();
  private readonly tabs = new Set<Tab>();
  /** As on a page served over plain http, when false. */
  secure = true;

  private window(session: Map<string, string>, hash: string) {
    const events = new EventTarget();
    const location = new URL(`http://localhost/${hash}`);
    const closers: (() => void)[] = [];
    const locks = {
      request: async (name, hold) => {
        this.locks.add(name);
        await Promise.race([hold(), new Promise((resolve) => closers.push(resolve))]);
        this.locks.delete(name);
      },
      query: async () => ({ held: [...this.locks].map((name) => ({ name })) }),
    };
    return {
      session,
      closers,
      location,
      indexedDB: this.indexedDB,
      sessionStorage: storage(session),
      localStorage: storage(this.local),
      navigator: this.secure ? { locks } : {},
      history: { replaceState: (_, __, to) => (location.href = new URL(to, location).href) },
      addEventListener: events.addEventListener.bind(events),
      dispatchEvent: events.dispatchEvent.bind(events),
      requestAnimationFrame: (callback: () => void) => setImmediate(callback),
      fetch: async (path) => new Response(await readFile(`public/${path}`)),
      Worker: function () {
        const { port1, port2 } = new MessageChannel();
        const scope = {
          addEventListener: port2.addEventListener.bind(port2),
          postMessage: port2.postMessage.bind(port2),
        };
        const self = new Proxy(scope, { get: (own, name) => own[name] ?? globalThis[name] });
        startWorker({ globalThis: self, crossOriginIsolated: false });
        closers.push(() => port1.close());
        return Object.assign(port1, { terminate: () => port1.close() });
      },
    };
  }

  /** A tab with nothing open yet. It derives and saves; call `control.startRunning()` to run too. */
  newTab(session = new Map<string, string>(), hash = ""): Tab {
    const window = this.window(session, hash);
    startPage ??= compile("page.ts", Object.keys(window));
    const close = () => {
      window.closers.forEach((each) => each());
      this.tabs.delete(tab);
    };
    const tab: Tab = { ...startPage(window), window, close };
    this.tabs.add(tab);
    tab.derive.startDeriving();
    tab.autosave.startSaving();
    return tab;
  }

  /** A tab that shows what the page would on arrival, unless nothing is saved. */
  async visit(session?: Map<string, string>, hash = ""): Promise<Tab> {
    const tab = this.newTab(session, hash);
    await (hash ? tab.links.openFragment(hash.slice(1)) : tab.autosave.reopenLast());
    await tab.idle();
    return tab;
  }

  async reload(tab: Tab): Promise<Tab> {
    await tab.idle();
    tab.close();
    return this.visit(tab.window.session, tab.window.location.hash);
  }

  close(): void {
    for (const tab of this.tabs) tab.close();
  }
}
