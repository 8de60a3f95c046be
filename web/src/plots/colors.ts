import {
  interpolateCividis,
  interpolateGreys,
  interpolateInferno,
  interpolateRdBu,
  interpolateViridis,
} from "d3-scale-chromatic";

export type Rgb = readonly [number, number, number];

export function toRgb(color: string): Rgb {
  const parts = color.startsWith("#")
    ? [1, 3, 5].map((at) => Number.parseInt(color.slice(at, at + 2), 16))
    : (color.match(/[\d.]+/g) ?? []).map(Number);
  return [parts[0], parts[1], parts[2]];
}

/** Dark, blue, light, orange, dark: the ends meet, and it needs no red-green vision. */
function cyclic(t: number): string {
  const light = (1 - Math.cos(2 * Math.PI * t)) / 2;
  const warm = -Math.sin(2 * Math.PI * t);
  const channel = (tint: number) => Math.round(40 + 190 * light + tint * warm);
  return `rgb(${channel(68)}, ${channel(-8)}, ${channel(-72)})`;
}

const MAPS = {
  viridis: interpolateViridis,
  inferno: interpolateInferno,
  cividis: interpolateCividis,
  diverging: (t: number) => interpolateRdBu(1 - t),
  cyclic,
  grey: (t: number) => interpolateGreys(1 - t),
};

export type ColorMap = keyof typeof MAPS;
export const COLOR_MAPS = Object.keys(MAPS) as ColorMap[];

const tables = new Map<ColorMap, readonly Rgb[]>();

/** 256 colours from low to high. */
export function colorTable(name: ColorMap): readonly Rgb[] {
  const table =
    tables.get(name) ?? Array.from({ length: 256 }, (_, i) => toRgb(MAPS[name](i / 255)));
  tables.set(name, table);
  return table;
}

/** Magenta is in none of the maps. */
export const NOT_FINITE = "#ff00d4";

// The series follow Okabe and Ito's colour-blind-safe palette, lightened for the dark theme.
const LIGHT = {
  background: "#ffffff",
  text: "#565f6c",
  grid: "#eceef2",
  axis: "#c3c9d2",
  series: ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"],
};
const DARK: typeof LIGHT = {
  background: "#14171c",
  text: "#9da7b5",
  grid: "#21262e",
  axis: "#3c4450",
  series: ["#62b8f0", "#f5a142", "#35c79b", "#e096c0", "#f0e442", "#8f9cff", "#c8c8c8"],
};

export function palette(dark: boolean): typeof LIGHT {
  return dark ? DARK : LIGHT;
}

export function seriesColor(dark: boolean, index: number, count: number): string {
  const { series } = palette(dark);
  if (count <= series.length) return series[index];
  // Stop short of the end of the map that would fade into the background.
  return interpolateViridis((dark ? 0.3 : 0) + (dark ? 0.7 : 0.85) * (index / (count - 1)));
}
