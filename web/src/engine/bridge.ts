// The page's view of the bridge: where it is, whether it answers, and what devices it has.
import type { Progress } from "@refinery/engines";
import type { InputFile } from "@refinery/ir";
import type { Bridge, RuntimeInfo, RuntimeName, Status } from "@refinery/runtime-bridge/client";
import { create } from "zustand";
import { type BridgeAddress, isBridge } from "../store/engines.ts";
import { problemsOf } from "../store/problem.ts";
import { notify, useStore } from "../store/store.ts";

export type RuntimeState =
  | { readonly kind: "starting" }
  | { readonly kind: "installing"; readonly progress: Progress }
  | { readonly kind: "ready"; readonly info: RuntimeInfo }
  | { readonly kind: "failed"; readonly message: string };

export interface BridgeState {
  readonly address: BridgeAddress | undefined;
  /** The last answer, kept while the bridge is out of reach. */
  readonly status: Status | undefined;
  /** Why it does not answer now. */
  readonly fault: string | undefined;
  /** A runtime that is absent has not been started, or is not installed. */
  readonly runtimes: Readonly<Partial<Record<RuntimeName, RuntimeState>>>;
}

export const useBridge = create<BridgeState>(() => ({
  address: undefined,
  status: undefined,
  fault: undefined,
  runtimes: {},
}));

/** Per tab, so that a reload keeps the bridge and a copied address does not give it away. */
const STORAGE_KEY = "refinery.bridge";

let bridge: Promise<Bridge> | undefined;
let unwatch: (() => void) | undefined;

const messageOf = (error: unknown) => problemsOf(error)[0].message;

async function track(
  name: RuntimeName,
  first: RuntimeState,
  ask: (to: Bridge) => Promise<RuntimeInfo>,
) {
  const mine = bridge;
  if (!mine) return;
  setRuntime(name, first);
  const last = await ask(await mine).then(
    (info): RuntimeState => ({ kind: "ready", info }),
    (error: unknown): RuntimeState => ({ kind: "failed", message: messageOf(error) }),
  );
  if (bridge === mine) setRuntime(name, last);
}

function setRuntime(name: RuntimeName, state: RuntimeState): void {
  useBridge.setState(({ runtimes }) => ({ runtimes: { ...runtimes, [name]: state } }));
}

export function startRuntime(name: RuntimeName): Promise<void> {
  return track(name, { kind: "starting" }, (to) => to.runtime(name));
}

export function installRuntime(name: RuntimeName): Promise<void> {
  return track(name, { kind: "installing", progress: { stage: "Starting" } }, (to) =>
    to.setup((progress) => setRuntime(name, { kind: "installing", progress }), name),
  );
}

/** WebKit counts loopback as mixed content, and its `fetch` fails as if nothing listened there. */
function explain({ url }: BridgeAddress, fault: Error): string {
  const mixed = location.protocol === "https:" && url.startsWith("http:");
  const unreachable = "code" in fault && fault.code === "unreachable";
  if (!mixed || !unreachable || !navigator.vendor.startsWith("Apple")) return fault.message;
  return "Safari does not let an https site reach a bridge on this machine. Open the link that `refinery serve` prints in a tab of its own, or use Chrome or Firefox.";
}

function onStatus(address: BridgeAddress, state: Status | Error): void {
  if (state instanceof Error) return useBridge.setState({ fault: explain(address, state) });
  const restarted = useBridge.getState().status?.instance !== state.instance;
  useBridge.setState({ status: state, fault: undefined, ...(restarted && { runtimes: {} }) });
  const known = useBridge.getState().runtimes.xla;
  if (state.installed.xla && (!known || known.kind === "failed")) void startRuntime("xla");
  const { engine } = useStore.getState();
  if (restarted && isBridge(engine)) {
    useStore.setState({ engine: { ...engine, address, instance: state.instance } });
  }
}

function connect(address: BridgeAddress): void {
  unwatch?.();
  // Another bridge may have other devices.
  const { engine } = useStore.getState();
  if (isBridge(engine) && engine.address.url !== address.url) {
    useStore.setState({ engine: { name: "wasm" } });
    const message = `${engine.label} was a device of another bridge, so the engine is now Browser.`;
    notify({ severity: "warning", message });
  }
  useBridge.setState({ address, status: undefined, fault: undefined, runtimes: {} });
  const mine = import("@refinery/runtime-bridge/client").then((client) =>
    client.connectBridge(address),
  );
  bridge = mine;
  void mine.then((connected) => {
    if (bridge === mine) unwatch = connected.watch((state) => onStatus(address, state));
  });
}

/** Takes the link that `refinery serve` prints. Returns what is wrong with it, if anything. */
export function connectTo(link: string): string | void {
  const url = URL.canParse(link.trim()) ? new URL(link.trim()) : undefined;
  const token = new URLSearchParams(url?.hash.slice(1)).get("token");
  if (!url || !token) return "Paste the whole link that refinery serve prints, with its #token.";
  if (
    !["localhost", "127.0.0.1", "[::1]"].includes(url.hostname) &&
    url.origin !== location.origin
  ) {
    return "A bridge is on this machine, or at this end of an SSH tunnel: use 127.0.0.1.";
  }
  sessionStorage.setItem(STORAGE_KEY, `${url.origin}/#token=${encodeURIComponent(token)}`);
  connect({ url: url.origin, token });
}

/** Moves a token from the address bar into this tab's storage. */
function takeToken(): boolean {
  const parts = location.hash.slice(1).split("&");
  const others = parts.filter((part) => !part.startsWith("token="));
  if (others.length === parts.length) return false;
  const link = location.href;
  const hash = others.length > 0 ? `#${others.join("&")}` : "";
  history.replaceState(null, "", location.pathname + location.search + hash);
  connectTo(link);
  return true;
}

let arrivedByLink = false;

export function startBridge(): void {
  arrivedByLink = takeToken();
  const stored = sessionStorage.getItem(STORAGE_KEY);
  if (!arrivedByLink && stored) connectTo(stored);
  // The link of a restarted bridge differs only in its fragment, so it does not reload the page.
  addEventListener("hashchange", takeToken);
}

/** The file given to `refinery serve`, when the page was opened by the link that it printed. */
export async function servedFile(): Promise<InputFile | undefined> {
  if (!arrivedByLink) return undefined;
  return (await bridge)?.file().catch((error: unknown) => {
    notify(problemsOf(error)[0]);
    return undefined;
  });
}
