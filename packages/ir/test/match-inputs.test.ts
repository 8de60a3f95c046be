import { fromValues, readArrays, toValues } from "@refinery/tensor";
import { expect, test } from "vitest";
import { matchInputs } from "../src/index.ts";

const model = (ranks: Record<string, number>) => ({
  arguments: Object.entries(ranks).map(([name, rank]) => ({
    name,
    dtype: "f64" as const,
    shape: Array(rank).fill(1),
    span: undefined,
  })),
});

/** The key that each argument got. */
function match(names: string[], keys: string[]) {
  const arrays = keys.map((key, i) => [key, fromValues("i32", [], [i])] as const);
  const inputs = matchInputs(model(Object.fromEntries(names.map((name) => [name, 0]))), arrays);
  return inputs.map((input) => input && keys[Number(input.data[0])]);
}

test.each([
  ["x y z", "z x", "x - z"],
  ["x y z", "arg2 y", "- y arg2"],
  ["x y z", "arr_3 arr_1 arr_2", "arr_1 arr_2 arr_3"],
  ["x y z", "arr_1 arr_0", "arr_0 arr_1 -"],
  ["x y z", "arr_1 arr_2", "arr_1 arr_2 -"],
  ["x y z", "x3 x2 x1", "x1 x2 x3"],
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
  ["x y", "arg5", /No argument matches "arg5"/],
  ["w1 w2 b", "w0", /No argument matches "w0"/],
  ["a['m'] b['m']", "m", /No argument matches "m"/],
  ["x y", "x arg0", /"x" and "arg0" both give the argument x/],
  ["x y z", "input_1", /may count from 0 or from 1/],
])("arguments %s refuse the keys %s", (names, keys, message) => {
  expect(() => match(names.split(" "), keys.split(" "))).toThrow(message);
});

test("a table goes whole to the argument of its name, else column by column", () => {
  const csv = (name: string, text: string) => readArrays(name, new TextEncoder().encode(text));
  const table = "X,sigma (GeV)\n1,2\n3,4\n";
  expect(matchInputs(model({ hits: 2, x: 1 }), csv("hits.csv", table))[0]?.shape).toEqual([2, 2]);
  const columns = matchInputs(model({ sigma: 1, x: 1 }), csv("run.csv", table));
  expect(columns.map((column) => toValues(column!).join())).toEqual(["2,4", "1,3"]);
  expect(matchInputs(model({ b: 1 }), csv("b.csv", "1,2,3"))[0]?.shape).toEqual([3]);
  expect(matchInputs(model({ dt: 0, n: 0 }), csv("a.csv", "dt,n\n1,2"))[1]?.shape).toEqual([]);
});
