import fc from "fast-check";
import { expect, test } from "vitest";
import * as T from "../src/index.ts";

const read = (text: string) => T.readArrays("dir/data.txt", new TextEncoder().encode(text));
const only = (text: string) => read(text).get("data")!;

test.each(
  Object.entries({
    plain: "1.5,-2\n3000.25,4\n",
    windows: "\ufeffx,y\r\n1.5,-2\r\n3000.25,4\r\n",
    "old Mac": "x,y\r1.5,-2\r3000.25,4",
    tabs: "x\ty\n1.5\t-2\n3000.25\t4\n",
    "semicolons and decimal commas": "x;y\n1,5;-2\n3000,25;4\n",
    "decimal commas without a header": "1,5;-2,0\n3000,25;4,0\n",
    "German thousands": "x;y\n1,5;-2\n3.000,25;4\n",
    "French thousands": "x;y\n1,5;\u22122\n3\u202f000,25;4\n",
    "quoted thousands": 'x,y\n"1.5","-2"\n"3,000.25","4"\n',
    "a stated separator": "sep=|\nx|y\n1.5|-2\n3000.25|4\n",
    "numpy.savetxt": "# x y\n1.500e+00 -2.000e+00\n3.00025e+03 4.000e+00\n",
    Fortran: "   0.15D+01  -0.2D+01\n   0.300025D+04   4.\n",
    "a title and empty rows": "Run 12, March,\n,\n\nx,y\n1.5,-2\n,\n\n3000.25,4\n\n",
    "a title with a number": "Run 12\nx;y\n1.5;-2\n3000.25;4\n",
    "a row of metadata": "run,12\n\nx,y\n1.5,-2\n3000.25,4\n",
    "empty columns": ",x,y,,\n,1.5,-2,,\n,3000.25,4,,\n",
    "a pandas index": ",x,y\n0,1.5,-2\n1,3000.25,4\n",
    "pandas' numbered header and index": ",0,1\n0,1.5,-2.0\n1,3000.25,4.0\n",
    padding: "x , y\n 1.5 , -2\n +3000.25 ,\t4 \n",
    comments: '# by "me\n1.5,-2\n# halfway\n3000.25,4\n',
    "a Markdown fence": "```csv\n1.5,-2\n3000.25,4\n```\n",
    JSON: "[[1.5, -2], [3000.25, 4]]",
  }),
)("a table with %s reads as the clean one", (_, text) => {
  expect(only(text)).toMatchObject({ dtype: "f64", shape: [2, 2] });
  expect(T.toValues(only(text))).toEqual([1.5, -2, 3000.25, 4]);
});

test.each(
  Object.entries({
    Markdown: "| t | y |\n|:--|--:|\n| 1.5 | -2 |\n| 3 | 4 |\n",
    "drawn lines": "t    y\n---- ----\n1.5  -2\n3    4\n=========\n",
    "MATLAB's comments": "% made by hand, 2024\n% t y\n1.5 -2\n% half\n3 4\n",
    "a remark after a row": "t,y\n1.5,-2 # first\n3,4\n",
    "a row put aside": "# t y\n# 0.5 7\n1.5 -2\n3 4\n",
    "a header parted otherwise": "# t, y\n1.5 -2\n3 4\n",
    "numpy.savetxt's commas": "# t y\n1.5,-2\n3,4\n",
    "units after spaces": "t (s) y [V]\n1.5 -2\n3 4\n",
    "a row of units": "t,y\ns,1/cm\n1.5,-2\n3,4\n",
    "dashes for units": "t,y\n-,-\n1.5,-2\n3,4\n",
    "Origin's three rows": "t\ty\nms\tV\n\tsample A\n1.5\t-2\n3\t4\n",
    "R's write.table": '"t" "y"\n"1" 1.5 -2\n"2" 3 4\n',
    "a printed DataFrame": "     t  y\n0  1.5 -2\n1  3.0  4\n",
    "spaces and decimal commas": "t y\n1,5 -2,0\n3,0 4,0\n",
    "a date for a title": "01.02.2024\nt;y\n1,5;-2\n3;4\n",
    sections: "[Header]\nname=abc\n[Data]\nt,y\n1.5,-2\n3,4\n",
    "spaces before quotes": '"t", "y"\n"1.5", "-2"\n"3", "4"\n',
    "a PDF's characters": "t y\n\u200b1.5 \u20132\n3 4\n",
  }),
)("a table with %s keeps its names and its rows", (_, text) => {
  const table = only(text);
  expect([table.columns.map(T.withoutUnit), table.shape]).toEqual([
    ["t", "y"],
    [2, 2],
  ]);
  expect(T.toValues(table)).toEqual([1.5, -2, 3, 4]);
});

test.each([
  "t,y,note\n1.5,2,a;b\n3,4,c;d\n",
  "t,y,note\n1.5,2\n3,4,bad\n",
  "t y note\n1.5 2 a,b\n3 4 c,d\n",
])("a column of notes leaves the others alone (%#)", (text) => {
  const table = T.readArrays("a", new TextEncoder().encode(text), { byColumn: true }).get("a");
  expect(T.toValues(T.columnOf(table, 1))).toEqual([2, 4]);
});

test.each(["<1,<1", "?,?", "NA,", "1.5o,", "1.5;2", "(5),(6)", "5 kg,6 kg", "1.5"])(
  "a first row of %s is reported, and never taken for a title",
  (row) => expect(() => read(`t,y\n${row}\n3,4\n5,6\n7,8\n`)).toThrow(/: line 2\b/),
);

test("a long table loses no row, and counts its lines, across notes of several lines", () => {
  const rows = Array.from({ length: 2500 }, (_, i) => `${i}.5,"${"a, b\r\n".repeat(19)}c"\r\n`);
  const text = `t,note\r\n${rows.join("")}`;
  const tableOf = (all) => T.readArrays("a", Buffer.from(all), { byColumn: true }).get("a");
  expect(T.toValues(T.columnOf(tableOf(text), 0))).toEqual(rows.map((_, i) => i + 0.5));
  expect(() => tableOf(`${text}1,2,3`)).toThrow("line 50002 has 3 cells");
  expect(() => tableOf(`${text}1,"2`)).toThrow("line 50002 has a stray");
});

test("a date above the numbers has no say in how they are parted", () => {
  expect(T.toValues(only("2024-03-01\nt y\n0,5 200,5\n"))).toEqual([0.5, 200.5]);
});

test("a header names the columns, and one column is a vector", () => {
  expect(only("Title\nx,y\n(m),(s)\n1,2\n")).toMatchObject({ columns: ["x", "y"] });
  expect(only("Masses\nm\n1\n")).toMatchObject({ columns: ["m"] });
  expect(only("# x y\n1 2\n")).toMatchObject({ columns: ["x", "y"] });
  expect(only("mass\n1\n2\n3\n")).toMatchObject({ shape: [3], columns: ["mass"] });
});

test.each([
  ["0,1\n5.0,6.5\n7.5,8.0\n", [5, 6.5, 7.5, 8]],
  ["0\n0.5\n1\n", [0, 0.5, 1]],
  ["0.0\n7\n", [0, 7]],
  ["i\n0\n7\n", [0, 7]],
  ["0,1,2\n", [0, 1, 2]],
  [T.writeCsv(T.fromValues("i32", [2, 2], [0, 1, 2, 3])), [0, 1, 2, 3]],
])("a first row that counts from 0 is a header only where that shows (%#)", (text, values) => {
  expect(T.toValues(only(text))).toEqual(values);
});

test.each([false, true])("UTF-16 reads as UTF-8 does (big-endian: %s)", (swap) => {
  const bytes = Buffer.from("\ufeffµ\tt\r\n1.5\t2\r\n", "utf16le");
  const table = T.readArrays("a.txt", new Uint8Array(swap ? bytes.swap16() : bytes)).get("a");
  expect([table.columns, T.toValues(table)]).toEqual([
    ["µ", "t"],
    [1.5, 2],
  ]);
});

test("the values decide the element type, and no digit is lost", () => {
  expect(T.toValues(only("9007199254740993\n-1\n"))).toEqual([9007199254740993n, -1n]);
  expect(only("[18446744073709551615]").dtype).toBe("ui64");
  expect(only("TRUE,false").dtype).toBe("i1");
  expect(T.toValues(only("[NaN, -Infinity, 1e-300]"))).toEqual([NaN, -Infinity, 1e-300]);
  expect(T.toValues(only(" (1+2j)  (0.5-1e-3j)\n"))).toEqual([1, 2, 0.5, -0.001]);
  expect(T.toValues(only("1.0 - 2.0im\n3j\n4\n"))).toEqual([1, -2, 0, 3, 4, 0]);
});

test.each([
  ["x,y\n1,2\n3\n", /line 3 has 1 cells/],
  ["x,y\n1,\n3,4\n", /line 2, column 2: the cell is empty/],
  ["1,\n3,4\n", /line 2 has 2 cells/],
  ["1,,2\n3,4,5\n", /line 1, column 2: the cell is empty/],
  ["x,y\n1,2o\n3,4\n", /line 2, column 2: "2o" is not a number/],
  ["x,y\n1o,2o\n3,4\n", /line 2, column 1/],
  ["x,y\nNA,NA\n3,4\n", /line 2, column 1/],
  ["x,y\nNA,1\n3,4\n", /line 2, column 1/],
  ["x,y\n1,2\n#DIV/0!,3\n", /line 3, column 1/],
  ["x,y\n1,2\n#NAME?,3\n", /line 3, column 1/],
  ["x;y\n1,234;2\n", /line 2: "1,234" may have a decimal comma or a thousands separator/],
  ["x;y\n1,5;2.5\n", /"2.5" does not use ","/],
  ["mass\n1,5\n2,25\n", /line 2 has two values under one name/],
  ['1,"2\n3,4\n', /line 1 has a stray or unclosed quotation mark/],
  ["mass (kg)\n1,5\n2,25\n", /line 2 has two values under one name/],
  ["t,y\n1,5,2,0\n3,5,4,0\n", /line 2 has 4 values under 2 names/],
  ["t;n\n1;987\n2;1.234\n", /line 3: "1.234" may have a decimal point or a thousands separator/],
  ["t,a,y\n1.5,3\n2,4\n", /line 2 has 2 cells/],
  ["t,y\n1,2\n3\0,4\n", /line 3 has a NUL character/],
  [`${"a,".repeat(30_000)}a\n1${",x".repeat(30_000)}${"\n1".repeat(30_000)}`, /line 3 has 1 cells/],
  ["5 kg\n3\n", /line 1, column 1/],
  ["mass\nabout 1.5\n2\n", /line 2, column 1/],
  ["mass\n１．５\n2\n", /line 2, column 1/],
  ['mass\n""\n2\n', /line 2, column 1: the cell is empty/],
  ["0,1,2\n10.5,20.5,30.5\n", /line 1 may be data, or the column numbers that pandas/],
  ["0\n7\n8\n", /line 1 may be data/],
  ["x,y\n", /holds no numbers/],
  ["", /holds no numbers/],
  ["1e999\n", /outside the range of f64/],
  ["[1e-999]", /outside the range of f64/],
  ["[0.5, 9007199254740993]", /too many digits/],
  ["[[1, 2], [3]]", /entry at \[1\] should be a list of 2/],
  ['{"a": [1, null]}', /"a": the entry at \[1\] is "null"/],
  ['{"a": 1, "a": 2}', /same key twice/],
  ["[1, 2", /not valid JSON/],
  ["[".repeat(100_000) + "]".repeat(100_000), /nests more than 64/],
])("a doubtful file is refused with the cause (%#)", (text, message) => {
  expect(() => read(text)).toThrow(T.InputError);
  expect(() => read(text)).toThrow(message);
});

test("JSON objects give keys, nested ones as JAX spells them", () => {
  const arrays = read('{"dt": 0.5, "p": {"x": [1, 2]}, "hits": [{"e": 1}, {"e": 2}, {"e": 3}]}');
  expect([...arrays].map(([key, { shape }]) => [key, shape])).toEqual([
    ["dt", []],
    ["p['x']", [2]],
    ["hits['e']", [3]],
  ]);
});

test("CSV keeps every bit of f64, f32 and complex values", () => {
  const dtypes = fc.constantFrom<T.DType>("f64", "f32", "complex<f64>");
  const doubles = fc.array(fc.double(), { minLength: 12, maxLength: 12 });
  const property = fc.property(dtypes, doubles, (dtype, values) => {
    const tensor = T.fromValues(dtype, [3, 4 / T.DTYPES[dtype].lanes], values);
    const back = T.fromValues(dtype, tensor.shape, T.toValues(only(T.writeCsv(tensor))));
    expect(T.toValues(back)).toEqual(T.toValues(tensor));
  });
  fc.assert(property, { seed: 2, numRuns: 300 });
});

test("a column name never becomes a formula", () => {
  const csv = T.writeCsv(T.fromValues("i32", [1, 2], [-1, 2]), ["=1+1", "a,b"]);
  expect(csv).toBe(`"'=1+1","a,b"\n-1,2\n`);
});
