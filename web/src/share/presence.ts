// Which saved models the other tabs show. A lock says so, since it ends with its tab, even in a crash.

/** `crypto.randomUUID` is missing on pages served over plain http. */
export const randomId = (): string => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

const PREFIX = "refinery.shown";
const TAB = randomId();

/** Also missing over plain http. */
const locks = navigator.locks as LockManager | undefined;
let held: { readonly id: string; readonly release: () => void } | undefined;

/** Tells the other tabs that this one shows the saved model, or none. */
export function showHere(id: string | undefined): void {
  if (id === held?.id) return;
  held?.release();
  held = undefined;
  if (id === undefined) return;
  const released = new Promise<void>((release) => (held = { id, release }));
  void locks?.request(`${PREFIX} ${id} ${TAB}`, () => released);
}

/** Undefined when there is no telling. */
export async function shownElsewhere(): Promise<Set<string> | undefined> {
  const names = (await locks?.query())?.held?.map(({ name = "" }) => name.split(" "));
  const others = names?.filter(([prefix, , tab]) => prefix === PREFIX && tab !== TAB);
  return others && new Set(others.map(([, id]) => id));
}
