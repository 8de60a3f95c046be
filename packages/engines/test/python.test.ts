import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { analyze } from "@refinery/ir";
import { writePython } from "@refinery/ir/python";
import {
  compareTensors,
  DTYPES,
  fromValues,
  readArrays,
  toValues,
  writeNpz,
} from "@refinery/tensor";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { RANDOM_OPS } from "./random-ops.ts";
import { RandomProgram } from "./random-program.ts";
import { execute, toleranceFor } from "./run.ts";

const python = process.env.REFINERY_PYTHON;
/** Set it to look further than the tests usually do. */
const rounds = Number(process.env.REFINERY_RUNS ?? 3);

const RUN_ALL = `
import pathlib, runpy, sys
import jax, numpy as np
for path in sorted(pathlib.Path(sys.argv[1]).glob("*.py")):
    try:
        jax.config.update("jax_enable_x64", False)
        main = runpy.run_path(str(path))["main"]
        results = jax.tree.leaves(jax.jit(main)(*np.load(path.with_suffix(".in.npz")).values()))
        types = " ".join(str(x.dtype) for x in results)
        wide = {"int4": "int8", "uint4": "int8", "bfloat16": "float32"}
        np.savez(path.with_suffix(".out.npz"), *[np.asarray(x).astype(wide.get(str(x.dtype), x.dtype)) for x in results])
    except Exception as fault:
        types = repr(fault)[:300]
    path.with_suffix(".types").write_text(types)
`;

function numpyName(dtype) {
  const { kind, bits } = DTYPES[dtype];
  const stem = { boolean: "bool", signed: "int", unsigned: "uint" }[kind] ?? kind;
  return dtype === "bf16" ? "bfloat16" : kind === "boolean" ? stem : `${stem}${bits}`;
}

/** In a type that an .npy holds. */
function widened(tensor) {
  const dtype = { bf16: "f32", i4: "i8", ui4: "i8" }[tensor.dtype];
  return dtype ? fromValues(dtype, tensor.shape, toValues(tensor)) : tensor;
}

test.skipIf(!python)(
  "random programs, as Python run by JAX, match the interpreter",
  async () => {
    const folder = mkdtempSync(join(tmpdir(), "refinery-python-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const cases = [];
    for (const [seed, name] of Object.keys(RANDOM_OPS).entries()) {
      const collect = fc.asyncProperty(fc.gen(), async (gen) => {
        const program = new RandomProgram(gen);
        program.oneOf(Object.values(RANDOM_OPS))(program);
        for (let i = 0; i < 2; i++) RANDOM_OPS[name](program);
        const [module, path] = [program.module(), join(folder, `${name}${cases.length}`)];
        // JAX has no generator with a state of three words.
        const isLong = ({ name: op, operands }) =>
          op.endsWith("bit_generator") && operands[0].type.shape[0] === 3;
        fc.pre(!program.b.ops.some(isLong));
        const { source, arrays } = writePython(analyze(module));
        writeFileSync(`${path}.py`, source);
        writeFileSync(`${path}.constants.npz`, writeNpz(arrays));
        writeFileSync(
          `${path}.in.npz`,
          writeNpz(program.inputs.map((x, i) => [`arg${i}`, widened(x)])),
        );
        cases.push({ path, source, expected: await execute(module, program.inputs) });
      });
      await fc.assert(collect, { seed, numRuns: rounds, endOnFailure: true });
    }
    const XLA_FLAGS = "--xla_backend_optimization_level=0 --xla_cpu_use_fusion_emitters=false";
    await promisify(execFile)(python, ["-c", RUN_ALL, folder], {
      env: { ...process.env, XLA_FLAGS },
    });

    const faults = cases.flatMap(({ path, source, expected }) => {
      const types = readFileSync(`${path}.types`, "utf8");
      if (types !== expected.map(({ dtype }) => numpyName(dtype)).join(" "))
        return `${types}\n${source}`;
      const actual = [...readArrays("out.npz", readFileSync(`${path}.out.npz`)).values()];
      return expected.flatMap((tensor, i) => {
        const { message } = compareTensors(
          actual[i],
          widened(tensor),
          toleranceFor(tensor, 1e-12, 1e-5),
        );
        return message ? `result ${i}: ${message}\n${source}` : [];
      });
    });
    expect(faults.join("\n")).toBe("");
  },
  300_000,
);
