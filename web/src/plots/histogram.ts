import { formatNumber } from "../ui/format.ts";
import { clipped, contains, drawAxes, remarkOn, valuesAsPoints } from "./axes.ts";
import { seriesColor } from "./colors.ts";
import type { Camera, Drawing, Interval, Style, Surface } from "./figure.ts";
import { extent, Scale, widen } from "./scale.ts";

const MAX_BINS = 100;

function isWhole(values: ArrayLike<number>): boolean {
  for (let i = 0; i < values.length; i++) if (values[i] % 1) return false;
  return true;
}

/** Equal bins over `range`. Whole numbers get bins of whole width, which avoids false stripes. */
export function bin(
  values: ArrayLike<number>,
  range: Interval | undefined,
  log = false,
): { edges: number[]; counts: number[] } {
  let [low, high] = widen(range, log);
  let size = Math.min(Math.max(Math.ceil(2 * Math.cbrt(values.length)), 5), MAX_BINS);
  if (range && !log && Math.max(-low, high) < 2 ** 50 && isWhole(values)) {
    const span = Math.floor(range[1]) - Math.ceil(range[0]) + 1;
    const width = Math.max(Math.ceil(span / MAX_BINS), 1);
    size = Math.max(Math.ceil(span / width), 1);
    low = Math.ceil(range[0]) - 0.5;
    high = low + size * width;
  }
  const scale = new Scale([low, high], [0, size], log);
  const counts = Array.from({ length: size }, () => 0);
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    if (value >= low && value <= high) counts[Math.min(Math.floor(scale.at(value)), size - 1)]++;
  }
  return { edges: Array.from({ length: size + 1 }, (_, i) => scale.invert(i)), counts };
}

export function drawHistogram(
  surface: Surface,
  values: ArrayLike<number>,
  style: Style,
  camera: Camera,
): Drawing {
  const { logX, logY } = style;
  const range = camera.window?.x ?? style.limits ?? extent(values, logX);
  const { edges, counts } = bin(values, range, logX);
  const frame = drawAxes(
    surface,
    { domain: widen([edges[0], edges[counts.length]], logX, 0.02), log: logX, label: style.xLabel },
    {
      domain: [logY ? 0.5 : 0, Math.max(1, ...counts) * 1.05],
      log: logY,
      label: "count",
      whole: true,
    },
  );
  clipped(surface, frame, () => {
    surface.context.fillStyle = seriesColor(surface.dark, 0, 1);
    counts.forEach((count, i) => {
      if (count === 0) return;
      const left = Math.round(frame.x.at(edges[i]));
      const height = Math.max(frame.top + frame.height - frame.y.at(count), 1);
      const width = Math.max(Math.round(frame.x.at(edges[i + 1])) - left - 1, 1);
      surface.context.fillRect(left, frame.top + frame.height - height, width, height);
    });
  });
  return {
    remark: remarkOn(valuesAsPoints(values, logX), "not counted"),
    invert: (x, y) => [frame.x.invert(x), frame.y.invert(y)],
    probe(x, y) {
      const value = frame.x.invert(x);
      const i = counts.findIndex((_, at) => value >= edges[at] && value <= edges[at + 1]);
      if (i < 0 || !contains(frame, x, y)) return undefined;
      return {
        x: (frame.x.at(edges[i]) + frame.x.at(edges[i + 1])) / 2,
        y: Math.min(frame.y.at(counts[i]), frame.top + frame.height),
        text: `${counts[i]} from ${formatNumber(edges[i], 4)} to ${formatNumber(edges[i + 1], 4)}`,
      };
    },
  };
}
