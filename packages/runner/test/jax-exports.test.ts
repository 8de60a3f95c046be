import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { checkCustomCall, parseModule, readModel } from "@refinery/ir";
import { translate } from "@refinery/ir/dialects";
import { decodeText, fromValues, readArrays, toValues } from "@refinery/tensor";
import { describe, expect, test } from "vitest";
import { ENGINES, expectClose, planOf } from "./exports-support.ts";

const PYTHON = process.env.REFINERY_PYTHON;

function exported() {
  const folder = mkdtempSync(`${tmpdir()}/refinery-exports-`);
  try {
    execFileSync(PYTHON, [`${import.meta.dirname}/jax_exports.py`, `${folder}/all.npz`]);
    return readArrays("all.npz", new Uint8Array(readFileSync(`${folder}/all.npz`)));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const arrays = PYTHON ? exported() : new Map();
const under = (prefix) => [...arrays].filter(([key]) => key.startsWith(prefix)).map(([, x]) => x);
const text = (name) => decodeText(arrays.get(name).data);
const scalar = (x) => fromValues("f64", [], [x]);

describe.skipIf(!PYTHON)("what the installed JAX writes", () => {
  const names = [...arrays.keys()].flatMap((key) => /^(.*)\/output0$/.exec(key)?.[1] ?? []);
  test.each(names)("%s gives JAX's answer", async (name) => {
    const bytes = (arrays.get(`${name}/text`) ?? arrays.get(`${name}/bytecode`)).data;
    const plan = planOf(readModel([{ name: "model", bytes }]), under(`${name}/input`));
    for (const engine of Object.values(ENGINES))
      expectClose((await plan.run(engine)).results, under(`${name}/output`));
  });

  test.each(Object.keys(ENGINES))("checks stop a run on %s only when they fail", async (name) => {
    const run = (model, x) => planOf(text(`${model}/text`), [scalar(x)]).run(ENGINES[name]);
    const { results, notes } = await run("guarded", 0.5);
    expect(results.map(toValues)).toEqual([[3.5]]);
    expect(notes.map(({ code }) => code)).toContain("skipped-callback");
    await expect(run("guarded", -1)).rejects.toThrow(
      /callback at .*jax_exports\.py:\d+.*code is 1/,
    );
    expect(toValues((await run("checkified", 1)).results.at(-1))).toEqual([0]);
    await expect(run("checkified", -2)).rejects.toThrow("checkify.check failed, with -2");
    await expect(run("computed in Python", 1)).rejects.toThrow("needs a result from the Python");
  });

  test("each of its stable custom calls runs, or is refused for a reason of its own", () => {
    const unknown = [...text("stable").split(" "), "made_up"].filter((target) => {
      const { module, diagnostics } = translate(
        parseModule(
          `func.func @main() {\n stablehlo.custom_call @"${target}"() : () -> ()\n return }`,
        ).module,
      );
      const faults = checkCustomCall(module.functions[0].body.ops[0]);
      return diagnostics.length === 0 && faults.some(({ code }) => code === "custom-call-unknown");
    });
    expect(unknown).toEqual(["made_up"]);
  });
});
