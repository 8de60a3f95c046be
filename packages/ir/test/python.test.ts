import { readFileSync } from "node:fs";
import { decodeText, readArrays } from "@refinery/tensor";
import { expect, test } from "vitest";
import { analyze, readText } from "../src/index.ts";
import { listPython, writePython } from "../src/python/index.ts";

const analysisOf = (text: string) => analyze(readText(text, { name: "model" }).module);
const sourceOf = (text: string) => writePython(analysisOf(text)).source;
const model = (name: string) =>
  sourceOf(readFileSync(`fixtures/models/${name}/model.mlir`, "utf8"));

const T = "tensor<?xf64>";
const main = (body: string, attributes = "") =>
  `func.func @main(%arg0: ${T} ${attributes}) -> ${T} {\n${body}\nreturn %0 : ${T}\n}`;

test.each([
  [
    "nbody",
    "positions - positions[:, None]",
    "lax.fori_loop(0, steps, step, (positions, velocities))",
  ],
  ["heat2d", "temperature[2:, 1:-1]", "assert h >= 3 and w >= 3"],
  ["lorenz", "lax.scan(step, initial, rho)[1]", "initial[:, 0]", "def rate("],
  ["particle_in_cell", ".at[b].add(", "(b + 1) % g", "ion_density.mean()", "jnp.cumsum("],
  ["tight_binding", "jnp.eye(n, k=1) + jnp.eye(n, k=-1)"],
  ["circuit_solve", "jnp.linalg.solve(", "jnp.eye(n)"],
  ["calibration_fit", "= jnp.linalg.qr(a)", "jnp.eye(4)"],
  ["kalman_track", "= jnp.linalg.cholesky(", "jnp.eye(2, 4)"],
  ["bump_hunt", "lax.lgamma(counts + 1.0)"],
  ["schrodinger", "jnp.exp(c * potential)", 'constants["table"]'],
  ["ising", "jnp.roll(spins, 1, axis=0)"],
])("%s reads as its author would write it", (name, ...idioms) => {
  const source = model(name);
  for (const idiom of idioms) expect(source).toContain(idiom);
});

test.each([
  [
    "orbits",
    "def pairs(positions)",
    "positions = positions + dt / 2.0 * velocities",
    "positions, velocities = lax.fori_loop(",
  ],
  ["lorenz", "rate(start + intervals_i / 2.0 * ", "jnp.log10("],
  ["ising", "lax.logistic(2.0 * (neighbours(spins) + field)", "assert n >= 4 and n % 2 == 0 and"],
  ["tunnelling", "def rate(psi)", "jnp.clip(", "(n,) = psi.shape"],
])("the gallery's %s reads like its script", (name, ...idioms) => {
  const source = sourceOf(readFileSync(`public/gallery/${name}.mlir`, "utf8"));
  for (const idiom of idioms) expect(source).toContain(idiom);
});

test("a function that JAX spells out is one call", () => {
  const texts = readArrays("texts.npz", readFileSync("fixtures/derivatives/spelled-out.npz"));
  const returned = (key: string) =>
    /return (.*?) +#/.exec(sourceOf(decodeText(texts.get(key).data)))[1];
  expect(
    ["digamma/float64/[n]", "erf_inv/float32/[3]", "sqrt/complex128/[n]", "atan/complex64/[]"].map(
      returned,
    ),
  ).toEqual(["lax.digamma(x)", "lax.erf_inv(x)", "jnp.sqrt(x)", "jnp.arctan(x)"]);
});

test("a loop that tracing unrolled is a loop again, whose lines stand for every turn", () => {
  const turns = Array.from({ length: 50 }, (_, i) => {
    const [from, to] = [i > 0 ? `%x${i}` : "%start", i < 49 ? `%x${i + 1}` : "%0"];
    return `%c${i} = stablehlo.cosine ${from} : ${T}\n${to} = stablehlo.multiply %c${i}, %arg0 : ${T}`;
  });
  const text = main([`%start = stablehlo.sine %arg0 : ${T}`, ...turns].join("\n"));
  expect(sourceOf(text)).toContain("lax.fori_loop(0, 50, step, start)");
  const line = listPython(analysisOf(text)).lines.find((own) => own.text.includes("jnp.cos("));
  expect(line.spans.map(({ start }) => start)).toContain(text.indexOf("%c37 ="));
});

test("calls and locations that double at each level stay short, or are refused at the limit", () => {
  const levels = Array.from({ length: 40 }, (_, i) => {
    const call = (to: string, from: string) => `${to} = call @_f${i}x(${from}) : (${T}) -> ${T}`;
    const text = main(`${call("%1", "%arg0")}\n${call("%0", "%1")}`);
    const alias = `#l${i + 1} = loc(callsite(#l${i} at #l${i}))`;
    return `${alias}\n${i < 39 ? text.replace("@main", `private @_f${i + 1}x`) : text}`;
  });
  const withLeaf = (op: string) =>
    [
      '#l0 = loc("f"("f.py":1:1))',
      ...levels,
      main(`%0 = stablehlo.${op} loc(#l40)`).replace("@main", "private @_f0x"),
    ].join("\n");
  expect(sourceOf(withLeaf(`sine %arg0 : ${T}`)).split("\n").length).toBeLessThan(400);
  // A function that only moves data is written out at each call.
  const fixed = withLeaf(`reshape %arg0 : (${T}) -> ${T}`).replaceAll("?", "2");
  expect(() => sourceOf(fixed)).toThrow(/limit of 200,000 ops/);
});

test("only a model with a 64-bit type switches them on", () => {
  expect([model("mlp"), model("kepler")].map((source) => source.includes("x64"))).toEqual([
    false,
    true,
  ]);
});

test.each([
  ["x):\\0A import os #", "x_import_os"],
  ["lambda", "lambda_"],
  ["jnp", "jnp_"],
  ["__import__", "import_"],
  ["θ", "θ"],
  ["'''", "a"],
])("the name %s stays a name", (given, name) => {
  const source = sourceOf(main(`%0 = stablehlo.sine %arg0 : ${T}`, `{jax.arg_info = "${given}"}`));
  expect(source).toContain(`def main(${name}):`);
  expect(source).toContain(`return jnp.sin(${name})`);
});

test("a function is judged by its ops, not by its name", () => {
  const body = main(`%0 = stablehlo.cosine %arg0 : ${T}`).replace("@main", "private @remainder");
  expect(sourceOf(main(`%0 = call @remainder(%arg0) : (${T}) -> ${T}`) + body)).toContain(
    "jnp.cos(arg0)",
  );
});

test("an unknown op reads as a call, and is refused at its place", () => {
  const text = main(`%0 = "lab.damp"(%arg0) : (${T}) -> ${T}`);
  const { lines, refusals } = listPython(analysisOf(text));
  expect(lines.map((line) => line.text).join("\n")).toContain("lab.damp(arg0)");
  expect(text.slice(refusals[0].span.start)).toMatch(/^%0 = "lab.damp"/);
  expect(() => sourceOf(text)).toThrow(/lab.damp.*cannot be written|lab.damp.*depends on the data/);
});

test("an effect in a branch is refused, though nothing uses the branch", () => {
  const text = main(`%p = stablehlo.constant dense<0> : tensor<i32>
    %s = stablehlo.reduce(%arg0 init: %z) applies stablehlo.add across dimensions = [0] : (${T}, tensor<f64>) -> tensor<f64>
    %k = stablehlo.convert %s : (tensor<f64>) -> tensor<i32>
    "stablehlo.case"(%k) ({ stablehlo.return }, {
      stablehlo.custom_call @ring_bell() {has_side_effect = true} : () -> ()
      stablehlo.return
    }) : (tensor<i32>) -> ()
    %0 = stablehlo.sine %arg0 : ${T}`).replace(
    "%p = stablehlo.constant dense<0> : tensor<i32>",
    "%z = stablehlo.constant dense<0.0> : tensor<f64>",
  );
  expect(() => sourceOf(text)).toThrow(/ring_bell/);
});

test("a long chain folds into short lines that account for every op", () => {
  const count = 1000;
  const ops = Array.from(
    { length: count },
    (_, i) =>
      `%${count - 1 - i} = stablehlo.${i % 2 ? "sine" : "cosine"} %${i ? count - i : "arg0"} : ${T}`,
  );
  const { lines } = listPython(analysisOf(main(ops.join("\n"))));
  expect(lines.flatMap(({ spans }) => spans)).toHaveLength(count);
  expect(Math.max(...lines.map(({ text }) => text.length))).toBeLessThanOrEqual(100);
  expect(lines.length).toBeLessThan(count / 5);
});
