import { formatNumber } from "../ui/format.ts";
import { type Box, clipped, drawAxes, type Points, remarkOn } from "./axes.ts";
import { palette, seriesColor } from "./colors.ts";
import type { Camera, Drawing, Grid, Interval, Style, Surface } from "./figure.ts";
import { withUnit } from "./labels.ts";
import { drawDots, drawPath, nearest, type Pixels } from "./marks.ts";
import { extent, Scale, ticksOf, widen } from "./scale.ts";

/** Longer trajectories are drawn as their points. */
const MAX_SEGMENTS = 60_000;

function allocate({ shape, values }: Grid): Pixels {
  const count = values.length / shape[shape.length - 1];
  return { x: new Float32Array(count), y: new Float32Array(count) };
}

/** `logs` has an entry for each coordinate that is drawn. */
export function scatterPoints(
  { shape, values }: Grid,
  logs: readonly (boolean | undefined)[],
): Points[] {
  const step = shape[shape.length - 1];
  const coordinates = logs.map((log, c) => ({ at: (i: number) => values[i * step + c], log }));
  return [{ count: values.length / step, coordinates }];
}

function drawPoints(surface: Surface, box: Box, grid: Grid, pixels: Pixels): Drawing {
  const { context, dark } = surface;
  const { shape, values } = grid;
  const coordinates = shape[shape.length - 1];
  const bodies = shape.length === 3 ? shape[1] : 0;
  const count = pixels.x.length;
  clipped(surface, box, () => {
    if (bodies === 0 || count > MAX_SEGMENTS) {
      drawDots(surface, box, pixels, seriesColor(dark, 0, 1));
      return;
    }
    for (let body = 0; body < bodies; body++) {
      context.strokeStyle = context.fillStyle = seriesColor(dark, body, bodies);
      context.lineWidth = 1;
      context.globalAlpha = 0.75;
      drawPath(surface, pixels, body, bodies);
      context.globalAlpha = 1;
      const head = count - bodies + body;
      context.beginPath();
      context.arc(pixels.x[head], pixels.y[head], bodies > 32 ? 1.5 : 3, 0, 2 * Math.PI);
      context.fill();
    }
  });
  return {
    probe(x, y) {
      const [i, distance] = nearest(pixels, x, y);
      if (distance > 40 ** 2) return undefined;
      const index = bodies ? `${Math.floor(i / bodies)}, ${i % bodies}` : i;
      const parts = Array.from({ length: Math.min(coordinates, 4) }, (_, c) =>
        formatNumber(values[i * coordinates + c], 5),
      );
      return { x: pixels.x[i], y: pixels.y[i], text: `[${index}] = (${parts.join(", ")})` };
    },
  };
}

/** Coordinates of similar extent are probably lengths, and a circle should look like one. */
function comparable(ranges: readonly Interval[], factor: number): boolean {
  const widths = ranges.map(([low, high]) => high - low);
  return Math.max(...widths) <= factor * Math.min(...widths);
}

export function drawScatter(surface: Surface, grid: Grid, style: Style, camera: Camera): Drawing {
  const { values } = grid;
  const { logX, logY } = style;
  const step = grid.shape[grid.shape.length - 1];
  const x = camera.window?.x ?? style.limits ?? widen(extent(values, logX, 0, step), logX, 0.05);
  const y = camera.window?.y ?? style.limits ?? widen(extent(values, logY, 1, step), logY, 0.05);
  const frame = drawAxes(
    surface,
    { domain: x, log: logX, label: style.xLabel },
    { domain: y, log: logY, label: style.yLabel },
    { equal: !logX && !logY && !camera.window && comparable([x, y], 3) },
  );
  const pixels = allocate(grid);
  for (let i = 0; i < pixels.x.length; i++) {
    pixels.x[i] = frame.x.at(values[i * step]);
    pixels.y[i] = frame.y.at(values[i * step + 1]);
  }
  return {
    ...drawPoints(surface, frame, grid, pixels),
    remark: remarkOn(scatterPoints(grid, [logX, logY]), "left out"),
    invert: (atX, atY) => [frame.x.invert(atX), frame.y.invert(atY)],
  };
}

const bounds = new WeakMap<Grid, Interval[]>();

/** Kept per grid, since turning the view redraws the same points many times. */
function boundsOf(grid: Grid): Interval[] {
  const step = grid.shape[grid.shape.length - 1];
  let ranges = bounds.get(grid) ?? [0, 1, 2].map((c) => widen(extent(grid.values, false, c, step)));
  if (comparable(ranges, 100)) {
    const half = Math.max(...ranges.map(([low, high]) => high / 2 - low / 2));
    ranges = ranges.map(([low, high]) => [low / 2 + high / 2 - half, low / 2 + high / 2 + half]);
  }
  bounds.set(grid, ranges);
  return ranges;
}

export function drawScatter3d(surface: Surface, grid: Grid, style: Style, camera: Camera): Drawing {
  const { context, width, height } = surface;
  const { limits } = style;
  const ranges = limits ? [limits, limits, limits] : boundsOf(grid);
  const [toX, toY, toZ] = ranges.map((range) => new Scale(range, [-1, 1]));
  // The tick labels stand outside the cube.
  const radius = Math.max(Math.min((width - 80) / 2.9, (height - 44) / 3.1), 20) * camera.zoom;
  const [cosYaw, sinYaw] = [Math.cos(camera.yaw), Math.sin(camera.yaw)];
  const [cosPitch, sinPitch] = [Math.cos(camera.pitch), Math.sin(camera.pitch)];
  // An orthographic view of the cube from -1 to 1, with z up.
  const across = (x: number, y: number) => width / 2 + radius * (x * cosYaw - y * sinYaw);
  const down = (x: number, y: number, z: number) =>
    height / 2 - radius * (z * cosPitch + (x * sinYaw + y * cosYaw) * sinPitch);

  const colors = palette(surface.dark);
  const line = (color: string, ...ends: (readonly number[])[]) => {
    context.strokeStyle = color;
    context.beginPath();
    for (const [x, y, z] of ends) context.lineTo(across(x, y), down(x, y, z));
    context.stroke();
  };
  const label = (text: string, x: number, y: number, z: number) =>
    context.fillText(text, across(x, y), down(x, y, z));
  context.lineWidth = 1;
  for (const at of [-1, -0.5, 0, 0.5, 1]) {
    line(colors.grid, [at, -1, -1], [at, 1, -1]);
    line(colors.grid, [-1, at, -1], [1, at, -1]);
  }
  // The floor's axes run along its near edges, and the upright stands at a corner beside them.
  const nearX = sinYaw > 0 ? -1 : 1;
  const nearY = cosYaw > 0 ? -1 : 1;
  const axes = [
    (t: number, out: number) => [t, nearY * out, -1] as const,
    (t: number, out: number) => [nearX * out, t, -1] as const,
    (t: number, out: number) => [-nearX * out, nearY * out, t] as const,
  ];
  context.fillStyle = colors.text;
  context.textAlign = "center";
  context.textBaseline = "middle";
  axes.forEach((point, axis) => {
    line(colors.axis, point(-1, 1), point(1, 1));
    const scale = [toX, toY, toZ][axis];
    for (const tick of ticksOf(ranges[axis], false, radius > 110 ? 4 : 2)) {
      const t = scale.at(tick.value);
      if (Math.abs(t) < 0.9) label(tick.label, ...point(t, 1 + 18 / radius));
    }
    label(
      withUnit("xyz"[axis], style.valueLabel),
      ...(axis === 2 ? point(1 + 12 / radius, 1) : point(0, 1 + 48 / radius)),
    );
  });

  const { values } = grid;
  const step = grid.shape[grid.shape.length - 1];
  const pixels = allocate(grid);
  for (let i = 0; i < pixels.x.length; i++) {
    const x = toX.at(values[i * step]);
    const y = toY.at(values[i * step + 1]);
    pixels.x[i] = across(x, y);
    pixels.y[i] = down(x, y, toZ.at(values[i * step + 2]));
  }
  return {
    ...drawPoints(surface, { left: 0, top: 0, width, height }, grid, pixels),
    remark: remarkOn(scatterPoints(grid, [false, false, false]), "left out"),
  };
}
