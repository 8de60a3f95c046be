import { formatNumber } from "../ui/format.ts";
import { blit, type Box, contains, drawAxes, remarkOn, upright, valuesAsPoints } from "./axes.ts";
import { colorTable, NOT_FINITE, palette, type Rgb, toRgb } from "./colors.ts";
import type { Camera, Drawing, Grid, Interval, Style, Surface } from "./figure.ts";
import { extent, Scale, ticksOf, widen } from "./scale.ts";

function drawColorBar(
  surface: Surface,
  frame: Box,
  table: readonly Rgb[],
  range: Interval,
  log: boolean,
): void {
  const box = { ...frame, left: frame.left + frame.width + 12, width: 10 };
  const image = new ImageData(1, 256);
  table.forEach((color, i) => image.data.set([...color, 255], 4 * (255 - i)));
  blit(surface, image, box);
  const { context } = surface;
  const scale = new Scale(range, [box.top + box.height, box.top], log);
  context.fillStyle = palette(surface.dark).text;
  context.textAlign = "left";
  for (const { value, label } of ticksOf(range, log, Math.max(box.height / 55, 2))) {
    context.fillText(label, box.left + 16, scale.at(value));
  }
}

/** The first index in view and how many follow. */
function visible(window: Interval | undefined, size: number): [number, number] {
  if (!window) return [0, size];
  const [first, last] = window.map((at) => Math.min(Math.max(Math.round(at), 0), size - 1));
  return [first, last - first + 1];
}

/** Averages the values that share a pixel. A single NaN among them shows. */
function shrink(
  { shape, values }: Grid,
  [top, rows]: Interval,
  [left, columns]: Interval,
  width: number,
  height: number,
): Float64Array {
  const channels = shape[2] ?? 1;
  const means = new Float64Array(width * height * channels);
  for (let y = 0, out = 0; y < height; y++) {
    const firstRow = top + Math.floor((y * rows) / height);
    const endRow = top + Math.floor(((y + 1) * rows) / height);
    for (let x = 0; x < width; x++) {
      const first = left + Math.floor((x * columns) / width);
      const end = left + Math.floor(((x + 1) * columns) / width);
      const weight = 1 / ((endRow - firstRow) * (end - first));
      for (let channel = 0; channel < channels; channel++) {
        let mean = 0;
        for (let row = firstRow; row < endRow; row++) {
          for (let column = first; column < end; column++) {
            mean += weight * values[(row * shape[1] + column) * channels + channel];
          }
        }
        means[out++] = mean;
      }
    }
  }
  return means;
}

function colorRange(grid: Grid, style: Style, log: boolean): Interval {
  if (style.limits) return style.limits;
  const [low, high] = extent(grid.values, log) ?? [log ? 1 : 0, 1];
  if (grid.shape.length === 3 && low >= 0 && high <= 255) return [0, high <= 1 ? 1 : 255];
  const largest = Math.max(-low, high);
  return widen(style.colorMap === "diverging" && !log ? [-largest, largest] : [low, high], log);
}

export function drawHeatmap(surface: Surface, grid: Grid, style: Style, camera: Camera): Drawing {
  const channels = grid.shape[2] ?? 1;
  const rows = visible(camera.window?.y, grid.shape[0]);
  const columns = visible(camera.window?.x, grid.shape[1]);
  const aspect = columns[1] / rows[1];
  const frame = drawAxes(
    surface,
    { domain: [columns[0] - 0.5, columns[0] + columns[1] - 0.5], label: style.xLabel, whole: true },
    { domain: [rows[0] + rows[1] - 0.5, rows[0] - 0.5], label: style.yLabel, whole: true },
    {
      right: channels > 1 ? 18 : style.valueLabel ? 100 : 84,
      aspect: aspect >= 0.4 && aspect <= 4 ? aspect : undefined,
    },
  );
  const log = channels === 1 && (style.logY ?? false);
  const range = colorRange(grid, style, log);
  const scale = new Scale(range, [0, 255], log);
  const table = colorTable(style.colorMap ?? "viridis");
  const width = Math.min(columns[1], Math.round(frame.width * surface.pixelRatio));
  const height = Math.min(rows[1], Math.round(frame.height * surface.pixelRatio));
  const means = shrink(grid, rows, columns, width, height);
  const image = new ImageData(width, height);
  const { data } = image;
  const magenta = toRgb(NOT_FINITE);
  const faults: number[] = [];
  for (let i = 0; i < width * height; i++) {
    const at = i * channels;
    const sum = channels === 1 ? means[i] : means[at] + means[at + 1] + means[at + 2];
    let color: Rgb;
    if (!Number.isFinite(sum)) {
      color = magenta;
      faults.push(i);
    } else if (channels > 1) {
      color = [scale.at(means[at]), scale.at(means[at + 1]), scale.at(means[at + 2])];
    } else if (log && sum <= 0) continue;
    else color = table[Math.min(Math.max(Math.round(scale.at(sum)), 0), 255)];
    data[4 * i] = color[0];
    data[4 * i + 1] = color[1];
    data[4 * i + 2] = color[2];
    data[4 * i + 3] = channels === 4 && color !== magenta ? scale.at(means[at + 3]) : 255;
  }
  blit(surface, image, frame);
  // A few stray NaNs in a large grid would be specks, so they are drawn larger.
  surface.context.fillStyle = NOT_FINITE;
  for (const i of faults.length <= 1000 ? faults : []) {
    const x = frame.left + (((i % width) + 0.5) * frame.width) / width;
    const y = frame.top + ((Math.floor(i / width) + 0.5) * frame.height) / height;
    surface.context.fillRect(x - 2, y - 2, 4, 4);
  }
  if (channels === 1) drawColorBar(surface, frame, table, range, log);
  if (channels === 1 && style.valueLabel) {
    upright(surface, style.valueLabel, frame.left + frame.width + 88, frame);
  }

  return {
    remark: remarkOn(valuesAsPoints(grid.values, log), "shown in magenta"),
    invert: (x, y) => [frame.x.invert(x), frame.y.invert(y)],
    probe(x, y) {
      if (!contains(frame, x, y)) return undefined;
      const [row] = visible([frame.y.invert(y), Infinity], grid.shape[0]);
      const [column] = visible([frame.x.invert(x), Infinity], grid.shape[1]);
      const at = (row * grid.shape[1] + column) * channels;
      const parts = Array.from({ length: channels }, (_, c) => formatNumber(grid.values[at + c]));
      const text = `[${row}, ${column}] = ${parts.join(", ")}`;
      return { x: frame.x.at(column), y: frame.y.at(row), text };
    },
  };
}
