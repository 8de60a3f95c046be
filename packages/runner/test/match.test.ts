import { fromValues, readArrays, toValues } from "@refinery/tensor";
import { expect, test } from "vitest";
import { matchInputs } from "../src/index.ts";

const port = ([name, rank]) => ({ name, dtype: "f64", shape: Array(rank).fill(1) });
const model = (ranks, { results = [], name = "m", ...hints } = {}) => ({
  arguments: Object.entries(ranks).map(port),
  results: results.map((result) => port([result, 0])),
  dimensions: [],
  module: { name },
  options: { hints },
});

/** The key that each argument got. */
function match(names: string[], keys: string[], facts?) {
  const arrays = keys.map((key, i) => [key, fromValues("i32", [], [i])] as const);
  const ranks = Object.fromEntries(names.map((name) => [name, 0]));
  const { inputs } = matchInputs(model(ranks, facts), arrays);
  return inputs.map((input) => input && keys[Number(input.data[0])]);
}

test.each([
  ["x y z", "z x", "x - z"],
  ["x y z", "arg2 y", "- y arg2"],
  ["x y z", "arr_3 arr_1 arr_2", "arr_1 arr_2 arr_3"],
  ["x y z", "arr_1 arr_0", "arr_0 arr_1 -"],
  ["x y z", "arr_1 arr_2", "arr_1 arr_2 -"],
  ["arg0 arg1", "arg2 arg1", "arg1 arg2"],
  ["arg0 arg1", "arg1", "- arg1"],
  ["w2 w1", "w1 w2", "w2 w1"],
  ["p['mass'] f['b'] T t", "P.Mass b t T", "P.Mass b T t"],
  ["image", "photo_12", "photo_12"],
])("arguments %s take the keys %s", (names, keys, expected) => {
  const got = match(names.split(" "), keys.split(" "));
  expect(got.map((key) => key ?? "-").join(" ")).toBe(expected);
});

test.each([
  ["x y", "x mas", /No argument matches "mas".*\(x, y\)/],
  ["t1 t0", "time0 time1", /No argument matches "time0", "time1"/],
  ["x0 x1", "x1 x2", /No argument matches "x2"/],
  ["x y z", "x3 x2 x1", /No argument matches "x3"/],
  ["x y", "arg5", /No argument matches "arg5"/],
  ["w1 w2 b", "w0", /No argument matches "w0"/],
  ["a['m'] b['m']", "m", /No argument matches "m"/],
  ["x y", "x arg0", /"x" and "arg0" both give the argument x/],
  ["x y z", "input_1", /may count from 0 or from 1/],
])("arguments %s refuse the keys %s", (names, keys, message) => {
  expect(() => match(names.split(" "), keys.split(" "))).toThrow(message);
});

test.each([
  ["x v", { results: ["result['v']", "result['x']"] }, "result0 result1", "result1 result0"],
  [
    "s.x s.v",
    { results: ["result.v", "result.e", "result.x"] },
    "result0 result1 result2",
    "result2 result0",
  ],
  ["input1 w input0", { argumentNames: ["input1", "w", "input0"] }, "arr_0 arr_1", "arr_1 - arr_0"],
  ["input1 input0", { argumentNames: ["input1", "input0"] }, "input_1 input_0", "input_1 input_0"],
  ["y", { droppedArguments: [0] }, "t y", "y"],
  ["y", { droppedArguments: [0] }, "arr_0 arr_1", "arr_1"],
  ["arg0 arg1", { droppedArguments: [1] }, "arg0 arg1 arg2", "arg0 arg2"],
  ["x z", { droppedArguments: [1] }, "arg0 arg1", "arg0 arg1"],
  ["y", { name: "jit_f" }, "t y", "y"],
])("arguments %s with %j take the keys %s", (names, facts, keys, expected) => {
  const got = match(names.split(" "), keys.split(" "), facts);
  expect(got.map((key) => key ?? "-").join(" ")).toBe(expected);
});

test.each([
  ["x v", { results: ["result[0]", "result[1]"] }, "result0 result1"],
  ["y", { droppedArguments: [0] }, "t"],
  ["y", { droppedArguments: [0] }, "s t y"],
  ["y z", { droppedArguments: [0] }, "y zed"],
  ["y", { droppedArguments: [], name: "jit_f" }, "t y"],
])("arguments %s with %j refuse the keys %s", (names, facts, keys) => {
  expect(() => match(names.split(" "), keys.split(" "), facts)).toThrow("No argument matches");
});

const csv = (ranks, name: string, text: string) =>
  matchInputs(model(ranks), readArrays(name, new TextEncoder().encode(text), { byColumn: true }));
const columns = (...args) => csv(...args).inputs.map((column) => toValues(column).join());

test("a table goes whole to the argument of its name, else column by column", () => {
  const table = "X,sigma (GeV)\n1,2\n3,4\n";
  expect(csv({ hits: 2, x: 1 }, "hits.csv", table).inputs[0].shape).toEqual([2, 2]);
  expect(columns({ sigma: 1, x: 1 }, "run.csv", table)).toEqual(["2,4", "1,3"]);
  expect(columns({ sigma: 1, x: 1 }, "x.csv", table)).toEqual(["2,4", "1,3"]);
  expect(csv({ b: 1 }, "b.csv", "1,2,3").inputs[0].shape).toEqual([3]);
  expect(csv({ dt: 0, n: 0 }, "a.csv", "dt,n\n1,2").inputs[1].shape).toEqual([]);
  expect(csv({ x: 2 }, "a.csv", "x,y\n1,2\n3,4").inputs[0].shape).toEqual([2, 2]);
});

test.each([
  "run,flux [Jy],t,comment\n1,2.5,1,ok\n2,4,3,late\n",
  "name;flux(Jy);t / s;day\nM 31;2,5;1;01.02.2024\nM 32;4;3;02.02.2024\n",
  'Survey\n\nflux[Jy],t,note,seeing\n2.5,1,,\n4,3,"late, cloudy",0.8\n',
  "note,flux,t\n,2.5,1\n,4,3\n",
])("spare columns and units are passed over, with a note (%#)", (text) => {
  expect(columns({ flux: 1, t: 1 }, "a.csv", text)).toEqual(["2.5,4", "1,3"]);
  expect(csv({ flux: 1, t: 1 }, "a.csv", text).notes[0].message).toMatch(/^Left out "/);
});

test.each([
  ["flux,weigths\n1,2\n", /"weigths". Did you mean weights/],
  ["flux,weights,note\n1,2,a\n3,4o,b\n", /^a.csv: line 3, column 2: "4o" is not a number/],
  ["flux,weights,note\n1,2,a\nflux,weights,note\n3,4,b\n", /line 3, column 1/],
  ["flux,weights,run\n1,2,7\n3,8\n", /line 3 has 2 cells/],
  ["flux [Jy],flux [mJy],weights\n1,2,3\n", /both give the argument flux/],
])("a slip in a column that counts is refused (%#)", (text, message) => {
  expect(() => csv({ flux: 1, weights: 1 }, "a.csv", text)).toThrow(message);
});
