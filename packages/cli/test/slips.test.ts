import { spawnSync } from "node:child_process";
import { lstatSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { fromValues, toValues, writeNpz } from "@refinery/tensor";
import { readBundle } from "@refinery/workspace";
import { describe, expect, test } from "vitest";
import { arraysIn, refinery, scratch } from "./support.ts";

const at = scratch();
const file = (name, data) => (writeFileSync(at(name), data), at(name));
const npz = (name, arrays) =>
  file(
    name,
    writeNpz(Object.entries(arrays).map(([key, x]) => [key, fromValues("f64", [x.length], x)])),
  );
const bundle = (name) => readBundle([{ name, bytes: new Uint8Array(readFileSync(at(name))) }]);
const answer = (...args) => {
  refinery(["run", ...args, "-o", at("out.npz")]);
  return toValues(arraysIn(at("out.npz"))[0]);
};
const product = (
  size,
) => `func.func @main(%x: tensor<${size}xf64> loc("x"), %w: tensor<${size}xf64> loc("w")) -> tensor<${size}xf64> {
  %0 = stablehlo.multiply %x, %w : tensor<${size}xf64>
  return %0 : tensor<${size}xf64>
}`;
const MODEL = file("model.mlir", product("?"));
const given = ["--inputs", npz("in.npz", { x: [1, 2], w: [3, 4] })];

test("a bundle holds its author's results, and says what was made up", () => {
  const theirs = [3, 8 + 1e-12];
  const flags = [...given, "-o", at("a.refinery"), "--expect"];
  refinery(["pack", MODEL, ...flags, npz("good.npz", { result0: theirs })]);
  expect(
    refinery(["pack", MODEL, ...flags, npz("bad.npz", { result0: [3, 9] })], 1).stderr,
  ).toMatch(/8 at \[1\], expected 9/);
  const { engine, results, generated } = bundle("a.refinery").reference;
  expect([engine, toValues(results[0].tensor), generated]).toEqual(["author", theirs, []]);
  expect(refinery(["check", at("a.refinery")]).stdout).toContain(
    "reproduces the results of its author",
  );

  const some = ["--inputs", `x=${at("in.npz")}:w`, "--seed", "1"];
  expect(refinery(["pack", MODEL, ...some, "-o", at("b.refinery")]).stdout).toContain(
    "Results, on generated w",
  );
  expect(bundle("b.refinery").reference.generated).toEqual(["w"]);
});

test("batch and lift keep arrays and notes, or refuse to lose them", () => {
  const notes = file("notes.md", Buffer.from("\ufeffÅngström", "utf16le"));
  refinery([
    "pack",
    file("2.mlir", product(2)),
    ...given,
    "--notes",
    notes,
    "-o",
    at("2.refinery"),
  ]);
  expect(refinery(["batch", at("2.refinery"), "-o", at("b.mlir")], 1).stderr).toContain(
    "would lose the arrays for x, w",
  );
  refinery(["batch", at("2.refinery"), "--args", "x", "-o", at("b.refinery")]);
  expect(answer(at("b.refinery"), "--set", "x=[[1,0],[0,2]]")).toEqual([3, 0, 0, 8]);

  const lift = [
    "lift",
    at("2.refinery"),
    file("5.mlir", product(5)),
    file("8.mlir", product(8)),
    "--dim",
    "n=2,5,8",
    "-o",
    at("n.refinery"),
  ];
  refinery(lift);
  expect([answer(at("n.refinery")), bundle("n.refinery").notes]).toEqual([[3, 8], "Ångström"]);
  const unseen = ["--inputs", npz("3.npz", { x: [1, 2, 3], w: [2, 2, 2] }), "--expect"];
  refinery([...lift, ...unseen, npz("r.npz", { result0: [2, 4, 7] })], 1);
  refinery([...lift, ...unseen, npz("r.npz", { result0: [2, 4, 6] })]);
  expect(bundle("n.refinery").reference).toMatchObject({ engine: "author", sizes: { n: 3 } });
});

test("notes in another encoding are refused, not garbled", () => {
  const notes = file("latin.md", Buffer.from("#\nÅ", "latin1"));
  expect(refinery(["pack", MODEL, "--notes", notes, "-o", at("c.refinery")], 1).stderr).toContain(
    "line 2 is not UTF-8",
  );
});

test("a failed write leaves the earlier file, and a link stays a link", () => {
  symlinkSync(file("kept.npz", "earlier"), at("link.npz"));
  const command = `ulimit -f 100; "$0" dist/cli/refinery.js run "$1" --dim d0=100000 -o "$2"`;
  const { status, stderr } = spawnSync(
    "sh",
    ["-c", command, process.execPath, MODEL, at("link.npz")],
    { encoding: "utf8" },
  );
  expect([status, readFileSync(at("kept.npz"), "utf8")]).toEqual([1, "earlier"]);
  expect(stderr).toContain("link.npz: error");
  expect(readdirSync(at()).join()).not.toContain("partial");
  refinery(["run", MODEL, ...given, "-o", at("link.npz")]);
  expect([
    lstatSync(at("link.npz")).isSymbolicLink(),
    toValues(arraysIn(at("kept.npz"))[0]),
  ]).toEqual([true, [3, 8]]);
});

describe("check", () => {
  const eq = (other) =>
    `%e = stablehlo.custom_call @check.eq(%one, ${other}) : (tensor<i32>, tensor<i32>) -> tensor<i1>`;
  const inBranch = (index, check) => `"stablehlo.case"(${index}) ({ ${check}
    stablehlo.return }, { stablehlo.return }) : (tensor<i32>) -> ()`;
  const module = (body) => `func.func @main() {
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    ${body}
    return
  }`;
  const check = (bodies, status) =>
    refinery(["check", "-"], status, bodies.map(module).join("\n// -----\n"));
  const holds = "check.expect_eq %one, %one : tensor<i32>";

  test("passes what ran and held", () => {
    expect(check([eq("%one"), inBranch("%zero", holds)], 0).stdout).toContain("2 checks passed");
  });

  test("fails a false check.eq, and a check that never ran", () => {
    const { stdout, stderr } = check(
      [eq("%zero"), inBranch("%zero", eq("%zero")), inBranch("%one", holds)],
      1,
    );
    expect(stdout).toContain("0 checks passed, 3 tests FAILED");
    expect(stderr.match(/is false|never ran/g)).toEqual(["is false", "is false", "never ran"]);
  });
});
