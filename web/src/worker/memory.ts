import {
  type Analysis,
  byteSize,
  defaultSizes,
  DiagnosticError,
  type Port,
  type Sizes,
} from "@refinery/ir";
import { extentsOf } from "@refinery/runner";
import { isBridge } from "../store/engines.ts";
import { formatBytes, formatCount } from "../ui/format.ts";
import type { Session } from "./session.ts";

/** Browsers give a tab little more, and end it without a word when it asks for too much. */
export const TAB_BYTES = 2e9;

const USE_BRIDGE = "For more, run it through the bridge: start `refinery serve` and pick a device.";
export const USE_COMMAND = "For more, use `refinery run`, which writes the results to a file.";

export function portBytes(ports: readonly Port[], sizes: Sizes): number {
  return ports.reduce(
    (sum, { dtype, shape }) => sum + Number(byteSize(dtype, extentsOf(shape, sizes) ?? [0])),
    0,
  );
}

/** Shrinks the named dimensions in proportion, no further than it takes to fit. */
function shrink(
  analysis: Analysis,
  sizes: Sizes,
  names: readonly string[],
  fits: (sizes: Sizes) => boolean,
): Sizes | undefined {
  const largest = Math.max(...names.map((name) => sizes[name]));
  let best: Sizes | undefined;
  for (let low = 1, high = largest; low < high;) {
    const middle = low + Math.floor((high - low) / 2);
    const scaled = names.map((name) => [name, Math.ceil(sizes[name] * (middle / largest) - 1e-6)]);
    const candidate = defaultSizes(analysis, { ...sizes, ...Object.fromEntries(scaled) });
    if (fits(candidate)) [best, low] = [candidate, middle + 1];
    else high = middle;
  }
  return best;
}

/** Refuses a run that needs more than a tab has, and names the sizes that would fit. */
export function checkMemory(
  analysis: Analysis,
  sizes: Sizes,
  bytesAt: (sizes: Sizes) => number,
  advice: string,
): void {
  const needed = bytesAt(sizes);
  if (needed <= TAB_BYTES) return;
  const fits = (candidate: Sizes) => bytesAt(candidate) <= TAB_BYTES;
  const names = Object.keys(sizes).sort((a, b) => sizes[b] - sizes[a]);
  const large = names.filter((name) => sizes[name] * 4 >= sizes[names[0]]);
  const smaller = shrink(analysis, sizes, large, fits) ?? shrink(analysis, sizes, names, fits);
  const setting = names
    .flatMap((name) =>
      smaller && smaller[name] !== sizes[name] ? [`${name} = ${formatCount(smaller[name])}`] : [],
    )
    .join(", ");
  const need = `This run needs about ${formatBytes(needed)}, and a browser tab holds ${formatBytes(TAB_BYTES)}.`;
  throw new DiagnosticError([
    {
      code: "too-large",
      severity: "error",
      message: [need, smaller && `It fits at ${setting}.`, advice].filter(Boolean).join(" "),
      fix: smaller && { label: `Set ${setting}`, dimensions: smaller },
    },
  ]);
}

/** The arguments and results pass through the tab, whatever the engine. */
export function checkPorts({ analysis, sizes, job }: Session): void {
  const ports = [...analysis.arguments, ...analysis.results];
  const advice = isBridge(job.engine) ? USE_COMMAND : USE_BRIDGE;
  checkMemory(analysis, sizes, (at) => portBytes(ports, at), advice);
}
