import { palette } from "./colors.ts";
import type { Interval, Surface } from "./figure.ts";
import { Scale, ticksOf } from "./scale.ts";

export interface Axis {
  readonly domain: Interval;
  readonly log?: boolean | undefined;
  readonly label?: string | undefined;
  /** It counts things, so ticks are whole numbers. */
  readonly whole?: boolean | undefined;
}

export interface Box {
  readonly left: number;
  readonly top: number;
  readonly width: number;
  readonly height: number;
}

export interface Frame extends Box {
  readonly x: Scale;
  readonly y: Scale;
}

interface Layout {
  /** Room kept for a colour bar or a legend. */
  readonly right?: number;
  readonly top?: number;
  /** Width over height, by shrinking the frame. */
  readonly aspect?: number | undefined;
  /** One unit is as long on both axes, by widening a domain. */
  readonly equal?: boolean;
}

function stretch([low, high]: Interval, factor: number): Interval {
  const spare = ((high - low) * Math.max(factor - 1, 0)) / 2;
  return [low - spare, high + spare];
}

export function drawAxes(surface: Surface, x: Axis, y: Axis, layout: Layout = {}): Frame {
  const { context } = surface;
  const colors = palette(surface.dark);
  let top = layout.top ?? 12;
  let height = Math.max(surface.height - top - (x.label ? 40 : 26), 10);
  const verticalTicks = (domain: Interval) =>
    ticksOf(domain, y.log ?? false, Math.max(height / 55, 2), y.whole);
  const widths = verticalTicks(y.domain).map((tick) => context.measureText(tick.label).width);
  // Rounded up, so that the frame holds still while an animation changes the labels.
  const gutter = Math.ceil((Math.max(24, ...widths) + 16) / 16) * 16;
  let left = gutter + (y.label ? 16 : 0);
  let width = Math.max(surface.width - left - (layout.right ?? 18), 10);
  if (layout.aspect) {
    const fitted = Math.min(width, height * layout.aspect);
    left += Math.round((width - fitted) / 2);
    top += Math.round((height - fitted / layout.aspect) / 2);
    width = Math.round(fitted);
    height = Math.round(fitted / layout.aspect);
  }
  const ratio = layout.equal
    ? ((y.domain[1] - y.domain[0]) * width) / ((x.domain[1] - x.domain[0]) * height)
    : 1;
  const xDomain = ratio > 1 ? stretch(x.domain, ratio) : x.domain;
  const yDomain = ratio < 1 ? stretch(y.domain, 1 / ratio) : y.domain;
  const frame = {
    left,
    top,
    width,
    height,
    x: new Scale(xDomain, [left, left + width], x.log),
    y: new Scale(yDomain, [top + height, top], y.log),
  };

  const mark = (color: string, ...rectangle: [number, number, number, number]) => {
    context.fillStyle = color;
    context.fillRect(...rectangle);
    context.fillStyle = colors.text;
  };
  context.textBaseline = "middle";
  context.textAlign = "right";
  for (const tick of verticalTicks(yDomain)) {
    const at = Math.round(frame.y.at(tick.value));
    mark(colors.grid, left, at, width, 1);
    context.fillText(tick.label, left - 7, at);
  }
  context.textAlign = "center";
  let free = 0;
  for (const tick of ticksOf(xDomain, x.log ?? false, Math.max(width / 90, 2), x.whole)) {
    const at = Math.round(frame.x.at(tick.value));
    const half = context.measureText(tick.label).width / 2;
    mark(colors.grid, at, top, 1, height);
    if (at - half < free || at + half > surface.width) continue;
    context.fillText(tick.label, at, top + height + 13);
    free = at + half + 8;
  }
  mark(colors.axis, left - 1, top, 1, height + 1);
  mark(colors.axis, left, top + height, width, 1);
  if (x.label) context.fillText(x.label, left + width / 2, top + height + 30);
  if (y.label) upright(surface, y.label, left - gutter - 3, frame);
  return frame;
}

/** Writes upwards, level with the middle of the box. */
export function upright(surface: Surface, text: string, x: number, box: Box): void {
  const { context } = surface;
  const middle = box.top + box.height / 2;
  context.save();
  context.translate(x, middle);
  context.rotate(-Math.PI / 2);
  context.textAlign = "center";
  context.fillText(text, 0, 0, 2 * Math.min(middle, surface.height - middle));
  context.restore();
}

export function clipped({ context }: Surface, box: Box, draw: () => void): void {
  context.save();
  context.beginPath();
  context.rect(box.left, box.top, box.width, box.height);
  context.clip();
  draw();
  context.restore();
}

export function contains(box: Box, x: number, y: number): boolean {
  return x >= box.left && x <= box.left + box.width && y >= box.top && y <= box.top + box.height;
}

/** Stretches pixels over a box, without blurring them. */
export function blit({ context }: Surface, image: ImageData, box: Box): void {
  const canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(canvas, box.left, box.top, box.width, box.height);
}

interface Coordinate {
  readonly at: (i: number) => number;
  readonly log?: boolean | undefined;
}

export interface Points {
  readonly count: number;
  readonly coordinates: readonly Coordinate[];
}

export function valuesAsPoints(values: ArrayLike<number>, log: boolean | undefined): Points[] {
  return [{ count: values.length, coordinates: [{ at: (i) => values[i], log }] }];
}

/** Says how many points the picture cannot place. */
export function remarkOn(sets: readonly Points[], treatment: string): string | undefined {
  let notFinite = 0;
  let notPositive = 0;
  for (const { count, coordinates } of sets) {
    for (let i = 0; i < count; i++) {
      let isFinite = true;
      let isPlaced = true;
      for (const { at, log } of coordinates) {
        const value = at(i);
        isFinite &&= Number.isFinite(value);
        isPlaced &&= !log || value > 0;
      }
      if (!isFinite) notFinite++;
      else if (!isPlaced) notPositive++;
    }
  }
  const parts = [
    notFinite > 0 && `${notFinite.toLocaleString("en")} NaN or infinite, ${treatment}`,
    notPositive > 0 && `${notPositive.toLocaleString("en")} not positive, off the log scale`,
  ];
  return parts.filter(Boolean).join("; ") || undefined;
}
