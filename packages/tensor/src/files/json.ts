import { InputError, quoted, within } from "../errors.ts";
import type { Tensor } from "../tensor.ts";
import { ARRAY_LIMITS } from "./limits.ts";
import { fromScalars, parseScalar, type Scalar } from "./scalars.ts";

type Fields = Record<string, unknown>;

function isRecord(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Strings, then what JSON.parse would refuse (Python's NaN) or change (long or extreme numbers). */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*("\s*:|"|$)|-?Infinity|NaN|-?\d[\d.eE+-]*/g;

function parse(text: string): unknown {
  let keys = 0;
  let [guarded, copied] = ["", 0];
  // Not `replace`, which holds all of its matches at once.
  for (const { 0: token, 1: closing, index } of text.matchAll(TOKEN)) {
    if (closing?.endsWith(":")) keys++;
    if (closing !== undefined || !/^-?(\d{16,}$|[IN])|e[+-]?\d{3}/i.test(token)) continue;
    guarded += `${text.slice(copied, index)}"${token}"`;
    copied = index + token.length;
  }
  let root: unknown;
  try {
    root = JSON.parse(guarded + text.slice(copied));
  } catch (error) {
    throw new InputError(`it is not valid JSON: ${(error as Error).message}`);
  }
  const count = (value: unknown, depth: number): void => {
    if (typeof value !== "object" || value === null) return;
    if (depth >= ARRAY_LIMITS.rank) {
      throw new InputError(`it nests more than ${ARRAY_LIMITS.rank} deep, which is the limit.`);
    }
    const items: unknown[] = Array.isArray(value) ? value : Object.values(value);
    if (items !== value) keys -= items.length;
    for (const item of items) count(item, depth + 1);
  };
  count(root, 0);
  if (keys > 0) throw new InputError("an object in it has the same key twice. Remove one.");
  return root;
}

function toTensor(root: unknown): Tensor {
  const shape: number[] = [];
  for (let first = root; Array.isArray(first); first = first[0]) shape.push(first.length);
  const values: Scalar[] = [];
  const index: number[] = [];
  const place = () => (index.length > 0 ? `the entry at [${index.join(", ")}]` : "it");
  const visit = (value: unknown): void => {
    const axis = index.length;
    if (axis < shape.length) {
      if (!Array.isArray(value) || value.length !== shape[axis]) {
        throw new InputError(`${place()} should be a list of ${shape[axis]}, as the first one is.`);
      }
      for (let i = 0; i < value.length; i++) {
        index.push(i);
        visit(value[i]);
        index.pop();
      }
      return;
    }
    const plain = typeof value === "number" || typeof value === "boolean";
    const scalar = typeof value === "string" ? parseScalar(value) : plain ? value : undefined;
    if (scalar === undefined) {
      const found = typeof value === "string" ? value : JSON.stringify(value);
      throw new InputError(`${place()} is ${quoted(found)}, not a number. Write NaN for a gap.`);
    }
    values.push(scalar);
  };
  visit(root);
  return fromScalars(shape, values);
}

/** One value as a user types it: `0.01`, `true`, `1+2j` or `[[1, 2], [3, 4]]`. */
export function parseTensor(text: string): Tensor {
  if (text.trimStart().startsWith("[")) return toTensor(parse(text));
  const scalar = parseScalar(text);
  if (scalar !== undefined) return fromScalars([], [scalar]);
  throw new InputError(`${quoted(text)} is not a number. Write it as 0.5, true or [1, 2, 3].`);
}

/** A bare array takes the key `stem`. Nested objects give keys as JAX spells pytree paths. */
export function readJson(stem: string, text: string): Map<string, Tensor> {
  const arrays = new Map<string, Tensor>();
  const collect = (value: unknown, path: string | undefined): void => {
    const child = (key: string) => (path === undefined ? key : `${path}['${key}']`);
    if (isRecord(value)) {
      for (const [key, item] of Object.entries(value)) collect(item, child(key));
    } else if (Array.isArray(value) && value.length > 0 && value.every(isRecord)) {
      // A list of records, as pandas writes: each field is an array.
      const keys = Object.keys(value[0]);
      const odd = value.findIndex(
        (row) =>
          Object.keys(row).length !== keys.length || keys.some((k) => !Object.hasOwn(row, k)),
      );
      if (odd >= 0) throw new InputError(`record ${odd} does not have the fields of the first.`);
      for (const key of keys) {
        collect(
          value.map((row) => row[key]),
          child(key),
        );
      }
    } else if (path === undefined) {
      arrays.set(stem, toTensor(value));
    } else {
      const tensor = within(quoted(path), () => toTensor(value));
      arrays.set(path, tensor);
    }
  };
  collect(parse(text), undefined);
  return arrays;
}
