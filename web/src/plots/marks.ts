import { blit, type Box } from "./axes.ts";
import { toRgb } from "./colors.ts";
import type { Surface } from "./figure.ts";

/** Positions on the canvas. One that is not finite is not drawn. */
export interface Pixels {
  readonly x: Float32Array;
  readonly y: Float32Array;
}

/** Beyond this, counting points per pixel is much faster than drawing each. */
const MAX_DISCS = 6000;

export function drawDots(surface: Surface, box: Box, { x, y }: Pixels, color: string): void {
  const { context } = surface;
  if (x.length <= MAX_DISCS) {
    const radius = x.length <= 64 ? 3 : x.length <= 1000 ? 2 : 1.4;
    context.fillStyle = color;
    context.globalAlpha = x.length <= 64 ? 1 : 0.8;
    for (let i = 0; i < x.length; i++) {
      context.beginPath();
      context.arc(x[i], y[i], radius, 0, 2 * Math.PI);
      context.fill();
    }
    context.globalAlpha = 1;
    return;
  }
  const width = Math.ceil(box.width);
  const height = Math.ceil(box.height);
  const counts = new Uint32Array(width * height);
  let most = 2;
  for (let i = 0; i < x.length; i++) {
    const column = x[i] - box.left;
    const row = y[i] - box.top;
    if (!(column >= 0 && column < width && row >= 0 && row < height)) continue;
    const count = ++counts[(row | 0) * width + (column | 0)];
    if (count > most) most = count;
  }
  const image = new ImageData(width, height);
  const { data } = image;
  const [red, green, blue] = toRgb(color);
  const gain = (most > 8 ? 175 : 75) / Math.log(most);
  for (let i = 0; i < counts.length; i++) {
    if (counts[i] === 0) continue;
    data[4 * i] = red;
    data[4 * i + 1] = green;
    data[4 * i + 2] = blue;
    data[4 * i + 3] = 255 - gain * Math.log(most / counts[i]);
  }
  blit(surface, image, { ...box, width, height });
}

/**
 * Joins every `step`th position from `first`. A long run within one column of pixels is drawn as
 * its envelope, so a million points cost a thousand strokes and no spike is lost.
 */
export function drawPath(surface: Surface, { x, y }: Pixels, first = 0, step = 1): void {
  const { context } = surface;
  const finite = (i: number) => Number.isFinite(x[i] + y[i]);
  context.beginPath();
  let open = false;
  for (let i = first; i < x.length; i += step) {
    if (!finite(i)) {
      open = false;
      continue;
    }
    if (open) context.lineTo(x[i], y[i]);
    else if (finite(i + step)) context.moveTo(x[i], y[i]);
    else context.fillRect(x[i] - 1.5, y[i] - 1.5, 3, 3);
    open = true;
    const column = Math.floor(x[i]);
    let low = y[i];
    let high = low;
    let last = i;
    while (Math.floor(x[last + step]) === column && finite(last + step)) {
      last += step;
      if (y[last] < low) low = y[last];
      if (y[last] > high) high = y[last];
    }
    if (last - i < 4 * step) continue;
    context.fillRect(column, low, 1, Math.max(high - low, 1));
    context.moveTo(x[last], y[last]);
    i = last;
  }
  context.stroke();
}

type Line = Float32Array;

/** Error bars in the fill colour. Among very many points, only some get one. */
export function drawBars({ context }: Surface, x: Line, low: Line, high: Line): void {
  const step = Math.ceil(x.length / MAX_DISCS);
  context.globalAlpha = x.length <= 200 ? 0.6 : 0.2;
  for (let i = 0; i < x.length; i += step)
    context.fillRect(x[i] - 0.5, high[i], 1, low[i] - high[i]);
  context.globalAlpha = 1;
}

/** A wash between two lines. A canvas passes over the positions that are not finite. */
export function drawBand({ context }: Surface, x: Line, low: Line, high: Line): void {
  const step = Math.ceil(x.length / MAX_DISCS);
  context.beginPath();
  for (let i = 0; i < x.length; i += step) context.lineTo(x[i], high[i]);
  for (let i = x.length - 1; i >= 0; i -= step) context.lineTo(x[i], low[i]);
  context.globalAlpha = 0.28;
  context.fill();
  context.globalAlpha = 1;
}

/** The index of the position nearest to a point, and its squared distance. */
export function nearest({ x, y }: Pixels, atX: number, atY: number, weightY = 1): [number, number] {
  let best = -1;
  let least = Infinity;
  for (let i = 0; i < x.length; i++) {
    const dx = x[i] - atX;
    const dy = y[i] - atY;
    const distance = dx * dx + weightY * dy * dy;
    if (distance < least) {
      least = distance;
      best = i;
    }
  }
  return [best, least];
}
