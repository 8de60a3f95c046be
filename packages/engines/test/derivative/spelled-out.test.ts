import { readFileSync } from "node:fs";
import { compareTensors, decodeText, fromValues, readArrays } from "@refinery/tensor";
import { expect, test } from "vitest";
import { formulasIn, spelledOut } from "../../../ir/src/transform/sized/spelled-out.ts";
import { inlineCalls } from "../../../ir/src/transform/sized/inline.ts";
import { readSized } from "../../../ir/src/transform/sized/read.ts";
import { analysed, derived, run } from "./support.ts";

const bytes = new Uint8Array(readFileSync("fixtures/derivatives/spelled-out.npz"));
const texts = new Map(
  [...readArrays("texts.npz", bytes)].map(([key, { data }]) => [key, decodeText(data)]),
);

function recognised(text) {
  const region = inlineCalls(readSized(analysed(text)), Infinity);
  const [[x], [y]] = [region.arguments, region.ops.at(-1).operands];
  return {
    name: spelledOut(region).get(y)?.name,
    digest: formulasIn(region).get(y)?.get(x)?.digest,
  };
}

test("each function is known in both precisions, whatever its shape", () => {
  const missing = [...texts].flatMap(([key, text]) => {
    const { name, digest } = recognised(text);
    return name === key.split("/")[0] ? [] : [`${key} ${digest}`];
  });
  expect(missing).toEqual([]);
});

test("one with another constant is not", () => {
  const text = texts.get("exponential/complex128/[3]").replace("5.000000e-01", "4.000000e-01");
  expect(recognised(text).name).toBeUndefined();
});

test.each([
  ["exponential", [1, 0], [0, 1], [0, Math.E]],
  ["sqrt", [4, 0], [0, 1], [0, 0.25]],
  ["log", [1, 1], [1, 0], [0.5, -0.5]],
  ["sine", [0, 0], [1, 0], [1, 0]],
  ["square", [1, 1], [1, 0], [2, 2]],
  ["atan", [0, 0], [1, 2], [1, 2]],
])("%s at %j has its true derivative", async (name, at, direction, wanted) => {
  const complex = (parts) => fromValues("complex<f64>", [], parts);
  const text = derived(texts.get(`${name}/complex128/[]`), "jvp", [0]);
  const [, tangent] = await run(text, [at, direction].map(complex));
  expect(compareTensors(tangent, complex(wanted), { rtol: 1e-14, atol: 0 }).message).toBe("");
});

test("i1e has the slope 1/2 at 0", async () => {
  const inputs = [0, 1].map((value) => fromValues("f64", [], [value]));
  const [, slope] = await run(derived(texts.get("bessel_i1e/float64/[]"), "jvp", [0]), inputs);
  expect(slope.data[0]).toBe(0.5);
});
