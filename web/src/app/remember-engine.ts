import { ENGINES } from "@refinery/runner/engines";
import { type EngineChoice, engineLabel, isBridge } from "../store/engines.ts";
import { notify, useStore } from "../store/store.ts";

/** Per tab, like the bridge's address, which a choice of its devices holds. */
const KEY = "refinery.engine";

function restore(engine: EngineChoice): void {
  if (!isBridge(engine)) {
    if (Object.hasOwn(ENGINES, engine.name)) useStore.setState({ engine });
    return;
  }
  useStore.setState({ engine: { ...engine, iree: undefined } });
  if (engine.iree?.architecture || engine.iree?.pipeline) {
    const message = `The reload reset the compiler's options for ${engineLabel(engine)}. Set them again under Engine.`;
    notify({ severity: "warning", message });
  }
}

/** Keeps the chosen engine across a reload. */
export function rememberEngine(): void {
  const stored = sessionStorage.getItem(KEY);
  if (stored) restore(JSON.parse(stored) as EngineChoice);
  useStore.subscribe(({ engine }, before) => {
    if (engine !== before.engine) sessionStorage.setItem(KEY, JSON.stringify(engine));
  });
}
