// A plot's numbers, for a spreadsheet.
import { formatElement, fromValues, type Tensor, unravel, writeCsv } from "@refinery/tensor";
import type { Grid } from "./figure.ts";
import { bin } from "./histogram.ts";
import { extent } from "./scale.ts";
import { type Subject, captionsOf, figureOf } from "./subject.ts";
import { inView } from "./view.ts";

/** Columns of one length, each under its heading. */
export type Table = readonly (readonly [heading: string, values: ArrayLike<number>])[];

/** In its own precision, so that an f32 gains no digits. */
function tensorOf({ shape, values }: Grid): Tensor {
  return fromValues(values instanceof Float32Array ? "f32" : "f64", shape, values);
}

export function tableCsv(table: Table): string {
  const columns = table.map(([, values]) => tensorOf({ shape: [values.length], values }));
  const headings = table.map(([heading]) => heading);
  const rows = Array.from(
    { length: table[0][1].length },
    (_, i) => `${columns.map((column) => formatElement(column, i)).join(",")}\n`,
  );
  return writeCsv(fromValues("f64", [0, table.length], []), headings) + rows.join("");
}

/** A row for each place along the leading axes, and a column for each along the last. */
function rowsOf(
  { shape, values }: Grid,
  places: readonly string[],
  parts: (i: number) => string,
): Table {
  const [leading, width] = [shape.slice(0, -1), shape.at(-1)!];
  const count = { length: values.length / width };
  const Kind = values instanceof Float32Array ? Float32Array : Float64Array;
  return [
    ...places.map(
      (name, axis) => [name, Array.from(count, (_, i) => unravel(leading, i)[axis])] as const,
    ),
    ...Array.from({ length: width }, (_, c) => {
      const column = new Kind(count.length).map((_, i) => values[i * width + c]);
      return [parts(c), column] as const;
    }),
  ];
}

/** What the plot or table shows. A matrix stays a matrix, so that it can be loaded as an input. */
export function plotCsv(subject: Subject): string {
  const { tensor, view, choice } = subject;
  const figure = figureOf(subject, Infinity);
  const { value, across, coordinate } = captionsOf(subject);
  if (!figure) return writeCsv(inView(tensor, view));
  switch (figure.kind) {
    case "lines": {
      const [{ x, y }] = figure.series;
      const along = [across ?? "index", x ?? Array.from(y, (_, i) => i)] as const;
      return tableCsv([along, ...figure.series.map((each) => [each.heading, each.y] as const)]);
    }
    case "histogram": {
      const { values } = figure;
      const { logX, limits = extent(values, logX) } = choice;
      const { edges, counts } = bin(values, limits, logX);
      return tableCsv([
        [`${value} from`, edges.slice(0, -1)],
        [`${value} to`, edges.slice(1)],
        ["count", counts],
      ]);
    }
    case "heatmap":
      return writeCsv(tensorOf(figure.grid));
    case "image":
      return tableCsv(
        rowsOf(figure.grid, ["row", "column"], (c) => ["red", "green", "blue", "alpha"][c]),
      );
    default:
      return tableCsv(
        rowsOf(figure.grid, view.axes.length > 2 ? ["step", "body"] : [], coordinate),
      );
  }
}
