import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { readBundle } from "@refinery/workspace";
import { describe, expect, test } from "vitest";
import { arraysIn, expectArrays, expectCase, model, PYTHON, refinery, scratch } from "./support.ts";

const at = scratch();
const inputs = (name, index = 0) => ["--inputs", model(name, `case${index}.inputs.npz`)];

describe("inspect", () => {
  test("gives symbolic shapes, and numbers once the sizes are given", () => {
    const seen = (...flags) =>
      JSON.parse(refinery(["inspect", model("nbody"), "--json", ...flags]).stdout);
    expect(seen()).toMatchObject({ dims: [{ name: "n" }], constraints: ["n >= 1"] });
    expect(seen().arguments[0]).toEqual({ name: "positions", dtype: "f64", shape: ["n", "3"] });
    expect(seen("--dim", "n=1e4").arguments[0].shape).toEqual(["10000", "3"]);
  });

  test("warns of eigh's workspace from the first size that overflows it", () => {
    const said = (n) => refinery(["inspect", model("tight_binding"), "--dim", `n=${n}`]).stderr;
    expect(said(32_767)).toMatch(/warning: eigh.*32-bit limit of LAPACK.*n = 32,766/);
    expect([said(32_766), said(20_000)]).toEqual(["", ""]);
  });
});

describe("faults", () => {
  test("a bad size is refused in the model's terms, with the nearest valid one", () => {
    const { stderr } = refinery(["refine", model("heat2d"), "--dim", "h=9,w=2"], 1);
    expect(stderr).toContain("w = 2, but the model needs w >= 3");
    expect(stderr).toContain("--dim w=3");
  });

  test("a typo on standard input has its line, column and text", () => {
    const text =
      "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {\n  return %y : tensor<2xf32>\n}";
    expect(refinery(["inspect", "-"], 1, text).stderr).toMatch(
      /^<stdin>:2:10: error: .*%y.*\n.*return %y/,
    );
  });

  test.each([
    [["frobnicate"]],
    [["run"]],
    [["run", model("nbody"), "--dim", "n=two"]],
    [["convert", model("nbody"), "-o", "a.txt"]],
  ])("%j is bad usage", (args) => expect(refinery(args, 2).stderr).toContain("error"));

  test("a missing file is named", () => {
    expect(refinery(["run", "nowhere.mlir"], 1).stderr).toContain("nowhere.mlir");
  });
});

describe("run", () => {
  const engines = ["wasm", "interpreter", "onnx", ...(PYTHON ? ["xla", "iree"] : [])];
  test.each(engines)("gives XLA's results on %s", (engine) => {
    refinery([
      "run",
      model("nbody", "model.jaxexport"),
      ...inputs("nbody", 1),
      "--engine",
      engine,
      "--repeat",
      "2",
      "-o",
      at("out.npz"),
    ]);
    expectCase("nbody", 1, at("out.npz"));
  });

  test("generates what is missing from the seed", () => {
    const made = (seed) => {
      refinery(["run", model("kepler"), "--dim", "n=5", "--seed", seed, "-o", at("out.npz")]);
      return arraysIn(at("out.npz"));
    };
    expect(made("1")).toEqual(made("1"));
    expect(made("1")).not.toEqual(made("2"));
  });

  // The runner's tests have every case.
  test.each(["paste-markdown-fence", "xla-hlo-text", "reactant-compiled-call"])(
    "does what %s expects",
    (name) => {
      const folder = `fixtures/cases/${name}`;
      const wanted = JSON.parse(readFileSync(`${folder}/case.json`, "utf8"));
      const given = wanted.inputs ? ["--inputs", `${folder}/${wanted.inputs}`] : [];
      const { stderr } = refinery(
        ["run", `${folder}/input.mlir`, ...given, "-o", at("out.npz")],
        wanted.expect === "runs" ? 0 : 1,
      );
      if (wanted.expect === "runs")
        expectArrays(at("out.npz"), `${folder}/${wanted.outputs}`, wanted);
      else
        expect(stderr.toLowerCase().match(/\w+/g)).toEqual(expect.arrayContaining(wanted.mentions));
    },
  );
});

test("a refined module is static, and differs from its source", () => {
  refinery(["refine", model("heat2d"), ...inputs("heat2d"), "-o", at("static.mlir")]);
  expect(readFileSync(at("static.mlir"), "utf8")).not.toContain("?");
  refinery(["run", at("static.mlir"), ...inputs("heat2d"), "-o", at("out.npz")]);
  expectCase("heat2d", 0, at("out.npz"));
  expect(refinery(["diff", model("heat2d"), at("static.mlir")], 1).stdout).toContain("?x?xf64");
  refinery(["convert", model("heat2d", "model.mlirbc"), "-o", at("text.mlir")]);
  refinery(["diff", model("heat2d", "model.mlirbc"), at("text.mlir")]);
});

test("a bundle reproduces on another engine, runs at another size, and is refused when damaged", () => {
  const bundle = at("a.refinery");
  refinery(["pack", model("nbody"), ...inputs("nbody"), "-o", bundle]);
  refinery(["check", bundle, "--engine", "interpreter"]);
  refinery(["run", bundle, ...inputs("nbody", 1), "-o", at("out.npz")]);
  expectCase("nbody", 1, at("out.npz"));
  writeFileSync(bundle, readFileSync(bundle).subarray(0, -200));
  expect(refinery(["check", bundle], 1).stderr).toContain("a.refinery");
});

test("pack labels a leaf of a pytree by its short name", () => {
  refinery([
    "pack",
    "fixtures/formats/pytree.jaxexport",
    "--dim",
    "n=2",
    "--unit",
    "position=m",
    "-o",
    at("tree.refinery"),
  ]);
  const { labels } = readBundle([
    { name: "tree.refinery", bytes: new Uint8Array(readFileSync(at("tree.refinery"))) },
  ]);
  expect(labels).toMatchObject({
    arguments: { "state.position": { unit: "m" } },
    results: { "result['next'].position": { unit: "m" } },
  });
});

test("lift writes nothing until each baked constant is settled", () => {
  const [five, seven] = [5, 7].map((n) => model("gas_moments", `static/${n}.mlir`));
  expect(refinery(["lift", seven, "--dim", "n=7", "-o", at("lifted.mlir")], 1).stderr).toMatch(
    /--set 'L\d+=n'/,
  );
  expect(existsSync(at("lifted.mlir"))).toBe(false);
  refinery([
    "lift",
    five,
    seven,
    model("gas_moments", "static/11.mlir"),
    "--dim",
    "n=5,7,11",
    "--extrapolate",
    "-o",
    at("lifted.mlir"),
  ]);
  refinery(["run", at("lifted.mlir"), ...inputs("gas_moments", 1), "-o", at("out.npz")]);
  expectCase("gas_moments", 1, at("out.npz"));
});
