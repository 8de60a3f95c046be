// An overlay gives a number to each op, by its offset in the text. A group has the sum of its ops'.
import { inspect, tracked } from "../debug/state.ts";
import { formatBytes, formatDuration, formatNumber } from "../ui/format.ts";
import { analyst } from "../worker/client.ts";

export interface Overlay {
  readonly label: string;
  readonly measure: () => Promise<ReadonlyMap<number, number>>;
  readonly format: (amount: number) => string;
  /** What the figures are. */
  readonly caption: string;
}

export const OVERLAYS = {
  flops: {
    label: "FLOPs",
    measure: () => analyst.call("graph", "costs", "flops"),
    format: (amount) => formatNumber(amount, 3),
    caption: "Arithmetic and transcendentals. A loop counts as one iteration.",
  },
  bytes: {
    label: "bytes",
    measure: () => analyst.call("graph", "costs", "bytes"),
    format: formatBytes,
    caption: "Read and written, before fusion. A loop counts as one iteration.",
  },
  time: {
    label: "measured time",
    measure: () => tracked(inspect("debug", "measure", "ms")),
    format: formatDuration,
    caption: "Measured on the interpreter, over the whole run.",
  },
  nan: {
    label: "NaN or Inf",
    measure: () => tracked(inspect("debug", "measure", "nonFinite")),
    format: (amount) => `NaN ×${amount}`,
    caption: "How often each op gave a NaN or an infinity, masked later or not.",
  },
} satisfies Record<string, Overlay>;

export type OverlayName = keyof typeof OVERLAYS;
