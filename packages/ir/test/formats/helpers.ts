import { readdirSync, readFileSync } from "node:fs";
import { errorsOf, printModule, readModel } from "@refinery/ir";
import { expect } from "vitest";

const FIXTURES = new URL("../../../../fixtures/", import.meta.url);

export const list = (folder) => readdirSync(new URL(folder, FIXTURES));
export const bytesOf = (path) => new Uint8Array(readFileSync(new URL(path, FIXTURES)));
export const textOf = (path) => readFileSync(new URL(path, FIXTURES), "utf8");
export const encode = (text) => new TextEncoder().encode(text);
export const open = (path) => readModel([{ name: path, bytes: bytesOf(path) }]);
export const openBytes = (bytes, name = "file") => readModel([{ name, bytes }]);

/** The module without what formats spell differently: names of values, locations, attribute order. */
export function meaning(model) {
  expect(errorsOf(model.diagnostics)).toEqual([]);
  const names = new Map();
  const sorted = (attributes) =>
    Object.fromEntries(Object.entries(attributes).toSorted(([a], [b]) => (a < b ? -1 : 1)));
  const plain = (value) => {
    if (!names.has(value)) names.set(value, { type: value.type });
    return names.get(value);
  };
  const region = ({ arguments: args, ops }) => ({ arguments: args.map(plain), ops: ops.map(op) });
  const op = ({ name, operands, results, attributes, regions }) => ({
    name,
    operands: operands.map(plain),
    results: results.map(plain),
    attributes: sorted(attributes),
    regions: regions.map(region),
  });
  const { module } = model;
  const functions = module.functions.map((func) => ({ ...func, body: region(func.body) }));
  return printModule({ ...module, functions }, { locations: false });
}
