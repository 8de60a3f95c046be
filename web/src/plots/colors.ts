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

/** Straight lines between evenly spaced colours. */
function ramp(colors: string): (t: number) => string {
  const stops = colors.split(" ").map((hex) => toRgb(`#${hex}`));
  return (t) => {
    const at = Math.min(Math.floor(t * (stops.length - 1)), stops.length - 2);
    const along = t * (stops.length - 1) - at;
    return `rgb(${stops[at].map((low, i) => Math.round(low + along * (stops[at + 1][i] - low))).join(", ")})`;
  };
}

// Samples of Matplotlib's maps and of ColorBrewer's RdBu and Greys (by Cynthia Brewer). The full
// tables would take 12 kB of a presentation's 300.
const MAPS = {
  viridis: ramp(
    "440154 48186a 472d7b 424086 3b528b 33638d 2c728e 26828e 21918c 1fa088 28ae80 3fbc73 5ec962 84d44b addc30 d8e219 fde725",
  ),
  inferno: ramp(
    "000004 0b0724 210c4a 3d0965 57106e 71196e 8a226a a32c61 bc3754 d24644 e45a31 f1731d f98e09 fcac11 f9cb35 f2ea69 fcffa4",
  ),
  cividis: ramp(
    "002051 062f68 1f3e6e 3c4d6e 575c6e 6d6c70 7f7c75 918c78 a49d78 bbaf71 d5c164 eed553 fdea45",
  ),
  diverging: ramp(
    "053061 1d5c9a 3a84bb 6bacd0 a6cfe3 d5e7f0 f2efee fbddcd f6b69a e48268 c94843 a2192b 67001f",
  ),
  cyclic,
  grey: ramp(
    "000000 191919 343434 505050 686868 7f7f7f 979797 afafaf c6c6c6 d8d8d8 e8e8e8 f5f5f5 ffffff",
  ),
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
  return MAPS.viridis((dark ? 0.3 : 0) + (dark ? 0.7 : 0.85) * (index / (count - 1)));
}
