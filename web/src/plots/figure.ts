import type { ColorMap } from "./colors.ts";

export interface Series {
  readonly name: string;
  /** The index when absent. */
  readonly x?: ArrayLike<number> | undefined;
  readonly y: ArrayLike<number>;
  readonly style?: "line" | "dots" | "both" | undefined;
  /** The standard error of each `y`: bars on dots, and a band around a line. */
  readonly spread?: ArrayLike<number> | undefined;
}

/** Row-major numbers. */
export interface Grid {
  readonly shape: readonly number[];
  readonly values: ArrayLike<number>;
}

/** What a plot shows. */
export type Figure =
  | { readonly kind: "lines"; readonly series: readonly Series[] }
  | { readonly kind: "histogram"; readonly values: ArrayLike<number> }
  /** Rows by columns, with a last axis of three or four channels for an image. */
  | { readonly kind: "heatmap" | "image"; readonly grid: Grid }
  /** Points by coordinates, or steps by bodies by coordinates for trajectories. */
  | { readonly kind: "scatter" | "scatter3d"; readonly grid: Grid };

export type Interval = readonly [number, number];

/** How it is shown. */
export interface Style {
  readonly xLabel?: string | undefined;
  readonly yLabel?: string | undefined;
  /** Beside a colour bar, or the unit of all three axes in space. */
  readonly valueLabel?: string | undefined;
  /** The horizontal axis counts things. */
  readonly wholeX?: boolean | undefined;
  readonly logX?: boolean | undefined;
  /** The vertical axis, or the colour of a heatmap. */
  readonly logY?: boolean | undefined;
  readonly colorMap?: ColorMap | undefined;
  /** Fixes the range of the values, so that an animation keeps its scale. */
  readonly limits?: Interval | undefined;
}

/** Where the user has zoomed or turned to. */
export interface Camera {
  readonly window: { readonly x: Interval; readonly y: Interval } | undefined;
  readonly yaw: number;
  readonly pitch: number;
  readonly zoom: number;
}

export const HOME: Camera = { window: undefined, yaw: -0.6, pitch: 0.5, zoom: 1 };

export interface Surface {
  readonly context: CanvasRenderingContext2D;
  /** In CSS pixels, which the context is scaled to. */
  readonly width: number;
  readonly height: number;
  readonly pixelRatio: number;
  readonly dark: boolean;
}

export interface Reading {
  readonly x: number;
  readonly y: number;
  readonly text: string;
}

export interface Drawing {
  /** The datum nearest to a position on the canvas. */
  probe(x: number, y: number): Reading | undefined;
  /** From the canvas to data coordinates, for plots that zoom. */
  invert?(x: number, y: number): readonly [number, number];
  /** What the picture leaves out or marks. */
  readonly remark?: string | undefined;
}
