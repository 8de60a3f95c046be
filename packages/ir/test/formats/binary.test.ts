import { analyze, formatShape, LIMITS } from "@refinery/ir";
import { describe, expect, test } from "vitest";
import { bytesOf, encode, list, meaning, open, openBytes } from "./helpers.ts";

/** Bytecode states these defaults or leaves them out as its version pleases. */
const DEFAULTS =
  /(, )?(precision = \[DEFAULT, DEFAULT\]|precision_config = \[(#stablehlo<precision DEFAULT>(, )?)+\]|[lr]hs_dilate = \[1, 1\]|reverse = \[false, false\]|\w+_dilations = array<i64: 1, 1>|(indices_are_sorted|unique_indices|is_stable) = false)/g;

/** Shardy's ops are kept as written, so their generic form is brought to their printed one. */
const withoutDefaults = (text) =>
  text
    .replaceAll(DEFAULTS, "")
    .replaceAll("{, ", "{")
    .replaceAll(
      /"sdy.mesh"\(\) \{mesh = #sdy.mesh(.*?), (stablehlo.mesh.*), sym_name = "(\w+)"\} .*/g,
      "sdy.mesh @$3 = $1 {$2}",
    )
    .replaceAll(
      /"(sdy.sharding_constraint)"\((.*?)\) \{sharding = #sdy.sharding(.*)\} : .* -> /g,
      "$1 $2 $3 : ",
    );

const twins = (pattern) => list("formats").filter((name) => pattern.test(name));

describe("each binary file reads as the text that jaxlib printed for it", () => {
  test.each(twins(/\.(mlirbc|jaxexport)$|vhlo.*\.mlir$/))("%s", (name) => {
    const twin = open(`formats/${name.split(".")[0]}.mlir`);
    expect(withoutDefaults(meaning(open(`formats/${name}`)))).toBe(withoutDefaults(meaning(twin)));
  });

  test.each(list("models").filter((name) => !name.includes(".")))("model %s", (name) => {
    const twin = withoutDefaults(meaning(open(`models/${name}/model.mlir`)));
    for (const format of ["mlirbc", "jaxexport"]) {
      expect(withoutDefaults(meaning(open(`models/${name}/model.${format}`)))).toBe(twin);
    }
  });
});

describe("a jax.export file", () => {
  const signature = (model) => {
    const { arguments: ports } = analyze(model.module, { hints: model.hints });
    return ports.map((port) => `${port.name}: ${formatShape({ ...port, kind: "tensor" })}`);
  };

  test("gives its platforms, pytrees and shapes", () => {
    const model = open("formats/pytree.jaxexport");
    expect(model.hints.platforms).toEqual(["cuda", "cpu"]);
    expect(signature(model)).toEqual([
      "state.position: f64[n, 3]",
      "state.velocity: f64[n, 3]",
      "keys: ui32[2*n, 2]",
      "dt: f64[]",
    ]);
    expect(model.hints.resultNames).toEqual([
      "result['key']",
      "result['next'].position",
      "result['next'].velocity",
    ]);
  });

  test("of 2024 gives its shapes", () => {
    expect(open("formats/version2.jaxexport").hints.argumentShapes).toEqual([["n"], ["n + 1"]]);
  });

  test("names the arguments that JAX dropped", () => {
    const model = open("formats/dropped.jaxexport");
    expect(signature(model)).toEqual(["x: f64[3]", "y: f64[3]"]);
    expect(model.diagnostics.map(({ message }) => message)).toEqual([
      "JAX left out args[1], which the function does not use.",
    ]);
  });
});

describe("refusals", () => {
  function replaced(bytes, from, to) {
    const copy = Buffer.from(bytes);
    copy.set(encode(to), copy.indexOf(from));
    return new Uint8Array(copy);
  }

  test("a newer version opens while it holds nothing new, and is named when it does", () => {
    const newer = replaced(bytesOf("formats/mixed.vhlo1.17.0.mlirbc"), "v1.17.0", "v9.17.0");
    expect(meaning(openBytes(newer))).toBe(meaning(open("formats/mixed.vhlo1.17.0.mlirbc")));
    expect(() => openBytes(replaced(newer, "fft_v1", "fft_v7"))).toThrow(
      /StableHLO 9\.17\.0.*cannot read the op vhlo\.fft_v7/,
    );
  });

  test.each(["mixed.vhlo1.17.0.mlirbc", "mixed.format0.mlirbc"])("%s, cut anywhere", (name) => {
    const bytes = bytesOf(`formats/${name}`);
    for (let length = 4; length < bytes.length; length += 7) {
      expect(() => openBytes(bytes.subarray(0, length))).toThrow(/cut short/);
    }
  });

  test("a jax.export file that is cut short", () => {
    const bytes = bytesOf("formats/pytree.jaxexport");
    for (let length = 16; length < bytes.length - 64; length += 37) {
      expect(() => openBytes(bytes.subarray(0, length))).toThrow(/cut short/);
    }
  });

  test("files past the limits", () => {
    const bytecode = new Uint8Array(LIMITS.bytecodeBytes + 1);
    bytecode.set(bytesOf("formats/chlo.format6.mlirbc"));
    expect(() => openBytes(bytecode)).toThrow(/the limit is 1073741824/);
    const text = new Uint8Array(LIMITS.textBytes + 1).fill(32, 0, 8192);
    expect(() => openBytes(text)).toThrow(/over 268 MB of text, which is the limit/);
  });
});
