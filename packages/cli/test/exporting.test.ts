import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { PYTHON, refinery, scratch } from "./support.ts";

const at = scratch();

test.skipIf(!PYTHON)("the manual's JAX recipe writes files that run", () => {
  const [, recipe] = /```python\n(.*?)```/s.exec(readFileSync("docs/exporting.md", "utf8"));
  execFileSync(PYTHON, ["-c", recipe], { cwd: at(".") });
  for (const name of ["energy.jaxexport", "energy.mlir"]) {
    refinery([
      "run",
      at(name),
      "--set",
      "positions=[[0,0,0],[0,3,0]]",
      "--set",
      "softening=4",
      "-o",
      at("out.csv"),
    ]);
    expect(Number(readFileSync(at("out.csv"), "utf8"))).toBeCloseTo(-0.2, 15);
  }
});
