import { fromValues } from "@refinery/tensor";
import { expect, test } from "vitest";
import { traceTable } from "../src/live/traced.ts";
import { remarkOn } from "../src/plots/axes.ts";
import { linePoints } from "../src/plots/lines.ts";
import { scatterPoints } from "../src/plots/scatter.ts";
import { figureOf, styleOf } from "../src/plots/subject.ts";
import { plotCsv, tableCsv } from "../src/plots/table-of.ts";
import { resolveView } from "../src/plots/view.ts";
import { traced } from "../src/run/trace.ts";

const real = (shape, ...values) => fromValues("f64", shape, values);
const complex = (shape, ...lanes) => fromValues("complex<f64>", shape, lanes);
const labels = {
  results: { "result.y": { unit: "m" }, "result.z": { unit: "V" } },
  arguments: { t: { unit: "s" } },
};
const others = new Map([
  ["input.t", fromValues("f32", [2], [0.1, 0.2])],
  ["result.z", complex([2], 3, 4, 0, -1)],
]);
const subject = (tensor, choice) => {
  return { name: "result.y", tensor, choice, view: resolveView(tensor, choice), others, labels };
};
const overlaid = { kind: "lines", x: "input.t", overlays: [{ name: "result.z" }] };

test.each([
  [real([2], 7, 8), { kind: "lines" }, "index,y (m)|0,7|1,8"],
  [real([2], 7, 8), overlaid, "t (input) (s),y (m),|z| (V)|0.1,7,5|0.2,8,1"],
  [
    complex([2], 1, 2, 3, 4),
    { ...overlaid, part: "imaginary", xLabel: "time" },
    "time (s),Im y (m),Im z (V)|0.1,2,4|0.2,4,-1",
  ],
  [real([2, 2], 1, 2, 3, 4), { kind: "scatter" }, "y x (m),y y (m)|1,2|3,4"],
  [real([2, 1, 2], 1, 2, 3, 4), { kind: "heatmap", axes: [1, 2], at: [1, 0, 0] }, "3,4"],
  [complex([1, 2], 1, 2, 3, 4), { kind: "heatmap", part: "real" }, "1,3"],
  [real([3], 1, 1, 2), { kind: "histogram" }, "y (m) from,y (m) to,count|0.5,1.5,2|1.5,2.5,1"],
  [complex([1], 1, 2), { kind: "table" }, "1+2j"],
])("a plot's CSV holds what it shows: %#", (tensor, choice, rows) => {
  expect(plotCsv(subject(tensor, choice)).trim().replaceAll("\n", "|")).toBe(rows);
});

test("a CSV has every line, though the plot draws 64", () => {
  const many = subject(real([70, 70], ...Array(4900).keys()), { kind: "lines" });
  expect(figureOf(many).series).toHaveLength(64);
  expect(plotCsv(many).split("\n")[1].split(",")).toHaveLength(71);
});

test("axes and legends name the part and the unit", () => {
  const line = real([2], 7, 8);
  expect(styleOf(subject(line, { kind: "lines", yLabel: "height" })).yLabel).toBe("height (m)");
  expect(styleOf(subject(complex([1], 1, 2), { kind: "lines", part: "phase" })).yLabel).toBe(
    "arg y (rad)",
  );
  expect(styleOf(subject(line, { kind: "histogram" })).xLabel).toBe("y (m)");
  expect(styleOf(subject(real([1, 2], 1, 2), { kind: "heatmap" })).valueLabel).toBe("y (m)");
  // Two units cannot share the axis's label.
  expect(styleOf(subject(line, overlaid))).toMatchObject({
    xLabel: "t (input) (s)",
    yLabel: undefined,
  });
  expect(figureOf(subject(line, overlaid)).series.map(({ name }) => name)).toEqual([
    "y (m)",
    "|z| (V)",
  ]);
});

test("a log axis says how many points it drops, whichever coordinate is at fault", () => {
  const remark = (points) => remarkOn(points, "left out");
  const dropped = (count) => `${count} not positive, off the log scale`;
  expect(remark(linePoints([{ y: [1, 2] }], { logX: true }))).toBe(dropped(1));
  const series = [{ x: [-1, 0, 1, 1], y: [-1, 1, -1, 1] }];
  expect(remark(linePoints(series, { logX: true, logY: true }))).toBe(dropped(3));
  expect(remark(linePoints(series, {}))).toBeUndefined();
  const grid = { shape: [3, 2], values: [-1, 1, 1, -1, NaN, NaN] };
  expect(remark(scatterPoints(grid, [true, false]))).toBe(
    `1 NaN or infinite, left out; ${dropped(1)}`,
  );
});

test("the trace's table has the steps, the units, and both parts of a complex scalar", () => {
  const at = (trace, step, y) =>
    traced(
      trace,
      step,
      new Map([
        ["result.y", real([], y)],
        ["result.z", complex([], y, -y)],
      ]),
    );
  const trace = at(at(at(undefined, 4, 1), 5, 9), 5, 2);
  expect(tableCsv(traceTable(trace, labels, ["result.y", "result.z"]))).toBe(
    "step,y (m),Re z (V),Im z (V)\n4,1,1,-1\n5,2,2,-2\n",
  );
});
