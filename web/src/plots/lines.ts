import { formatNumber } from "../ui/format.ts";
import { clipped, contains, drawAxes, type Points, remarkOn } from "./axes.ts";
import { NOT_FINITE, palette, seriesColor } from "./colors.ts";
import type { Camera, Drawing, Interval, Series, Style, Surface } from "./figure.ts";
import { drawBand, drawBars, drawDots, drawPath, nearest } from "./marks.ts";
import { extent, union, widen } from "./scale.ts";

const MAX_LEGEND = 7;

function drawLegend(surface: Surface, series: readonly Series[], left: number): void {
  const { context, dark } = surface;
  context.textAlign = "left";
  series.forEach(({ name }, index) => {
    context.fillStyle = seriesColor(dark, index, series.length);
    context.fillRect(left, 12, 12, 3);
    context.fillStyle = palette(dark).text;
    context.fillText(name, left + 17, 14);
    left += context.measureText(name).width + 33;
  });
}

export function linePoints(series: readonly Series[], { logX, logY }: Style): Points[] {
  return series.map(({ x, y }) => ({
    count: y.length,
    coordinates: [
      { at: (i) => (x ? x[i] : i), log: logX },
      { at: (i) => y[i], log: logY },
    ],
  }));
}

/** The lower and upper ends of a series' errors. */
function endsOf({ y, spread }: Series): Float64Array[] {
  return spread
    ? [-1, 1].map((side) => Float64Array.from(y, (mid, i) => mid + side * spread[i]))
    : [];
}

export function drawLines(
  surface: Surface,
  series: readonly Series[],
  style: Style,
  camera: Camera,
): Drawing {
  const { context } = surface;
  const { logX, logY } = style;
  const across = ({ x, y }: Series): Interval | undefined =>
    x ? extent(x, logX) : [logX ? 1 : 0, Math.max(y.length - 1, 1)];
  const legend =
    series.length > 1 && series.length <= MAX_LEGEND && series.every(({ name }) => name);
  const ends = series.map(endsOf);
  const heights = [...series.map(({ y }) => y), ...ends.flat()];
  const frame = drawAxes(
    surface,
    {
      domain: camera.window?.x ?? widen(union(series.map(across)), logX, 0.01),
      log: logX,
      label: style.xLabel,
      whole: style.wholeX ?? series.every(({ x }) => !x),
    },
    {
      domain:
        camera.window?.y ??
        style.limits ??
        widen(union(heights.map((y) => extent(y, logY))), logY, 0.05),
      log: logY,
      label: style.yLabel,
    },
    { top: legend ? 28 : 12 },
  );
  if (legend) drawLegend(surface, series, frame.left);

  const gaps = new Set<number>();
  const pixels = series.map(({ x, y }) => {
    const placed = { x: new Float32Array(y.length), y: new Float32Array(y.length) };
    for (let i = 0; i < y.length; i++) {
      placed.x[i] = frame.x.at(x ? x[i] : i);
      placed.y[i] = frame.y.at(y[i]);
      if (!Number.isFinite(y[i])) gaps.add(Math.round(placed.x[i]));
    }
    return placed;
  });
  clipped(surface, frame, () => {
    context.lineJoin = "round";
    context.lineWidth = series.length > MAX_LEGEND ? 1 : 1.5;
    series.forEach(({ y, style: marks = y.length <= 32 ? "both" : "line" }, index) => {
      const color = seriesColor(surface.dark, index, series.length);
      context.strokeStyle = context.fillStyle = color;
      // On a log axis, an error that reaches 0 runs off the bottom.
      const [low, high] = ends[index].map((end) =>
        Float32Array.from(end, (value) =>
          logY && value <= 0 ? surface.height : frame.y.at(value),
        ),
      );
      if (low) (marks === "dots" ? drawBars : drawBand)(surface, pixels[index].x, low, high);
      if (marks !== "dots") drawPath(surface, pixels[index]);
      if (marks !== "line") drawDots(surface, frame, pixels[index], color);
    });
    context.fillStyle = NOT_FINITE;
    for (const at of gaps) context.fillRect(at - 1, frame.top, 3, 10);
  });

  return {
    remark: remarkOn(linePoints(series, style), "marked in magenta"),
    invert: (x, y) => [frame.x.invert(x), frame.y.invert(y)],
    probe(atX, atY) {
      if (!contains(frame, atX, atY)) return undefined;
      // Height counts for little, so the reading follows the pointer along the curve.
      const found = pixels.map((placed) => nearest(placed, atX, atY, 0.01));
      const which = found.reduce((best, [, d], index) => (d < found[best][1] ? index : best), 0);
      const i = found[which]?.[0] ?? -1;
      if (i < 0) return undefined;
      const { name, x, y, spread } = series[which];
      const where = x ? ` at ${formatNumber(x[i])}` : `[${i}]`;
      const error = spread?.[i] ? ` ± ${formatNumber(spread[i], 2)}` : "";
      const text = `${name}${where} = ${formatNumber(y[i])}${error}`;
      return { x: pixels[which].x[i], y: pixels[which].y[i], text };
    },
  };
}
