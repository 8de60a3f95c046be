// The presentation's side of a notebook's view. The other is python/hlo_refinery/view.js.
import { readBundle } from "@refinery/workspace";
import { sliderOf } from "../inputs/range.ts";
import { slidersOf } from "../notes/sliders.ts";
import { own } from "../store/document.ts";
import { sameData } from "../store/history.ts";
import { openDocument, setSizes, useStore } from "../store/store.ts";

type Numbers = Record<string, number>;

interface Settings {
  readonly values: Numbers;
  readonly sizes: Numbers;
}

/** Tells the notebook what the sliders say, and takes settings and bundles from it. */
export function joinNotebook(): void {
  // The sliders are known only a moment after a model opens.
  let wanted: Settings | undefined;
  let told: Settings | undefined;

  function keepUp(): void {
    const { document, summary, sizing } = useStore.getState();
    if (!summary || !sizing) return;
    const sliders = slidersOf(document, summary);
    const scalars = sliders.flatMap((each) =>
      "port" in each ? [{ name: each.name, ...sliderOf(each.port, each.choice) }] : [],
    );
    const values = scalars.flatMap(({ name, value }) =>
      Number.isFinite(value) ? [[name, value]] : [],
    );
    const sizes = sliders.flatMap(({ name, ...rest }) =>
      "dimension" in rest ? [[name, own(document.sizes, name) ?? own(sizing.sizes, name)]] : [],
    );
    const now: Settings = { values: Object.fromEntries(values), sizes: Object.fromEntries(sizes) };
    if (wanted) {
      const asked = wanted;
      wanted = undefined;
      told = asked;
      for (const { name, value, onChange } of scalars) onChange(own(asked.values, name) ?? value);
      for (const [name, size] of Object.entries(now.sizes))
        if ((own(asked.sizes, name) ?? size) !== size) setSizes({ [name]: asked.sizes[name] });
      keepUp();
    } else if (!sameData(now, told)) parent.postMessage((told = now), "*");
  }

  useStore.subscribe(() => queueMicrotask(keepUp));
  addEventListener(
    "message",
    ({ source, data }: MessageEvent<Settings & { bundle?: DataView }>) => {
      if (source !== parent) return;
      const { bundle, values, sizes } = data;
      if (bundle?.byteLength) {
        const bytes = new Uint8Array(bundle.buffer, bundle.byteOffset, bundle.byteLength);
        openDocument(readBundle([{ name: "view.refinery", bytes }])!);
      }
      wanted = { values, sizes };
      keepUp();
    },
  );
  parent.postMessage("ready", "*");
}
