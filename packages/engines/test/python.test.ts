import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { analyze } from "@refinery/ir";
import { writePython } from "@refinery/ir/python";
import {
  compareTensors,
  DTYPES,
  elementCount,
  fromValues,
  isInteger,
  readArrays,
  toValues,
  writeNpz,
} from "@refinery/tensor";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { RANDOM_OPS } from "./random-ops.ts";
import { RandomProgram } from "./random-program.ts";
import { execute, parse, refined, toleranceFor } from "./run.ts";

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

const XLA_FLAGS = "--xla_backend_optimization_level=0 --xla_cpu_use_fusion_emitters=false";
const runPython = (script, folder) =>
  promisify(execFile)(python, ["-c", script, folder], { env: { ...process.env, XLA_FLAGS } });

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "refinery-python-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

function write(path, module, inputs) {
  const { source, arrays } = writePython(analyze(module));
  writeFileSync(`${path}.py`, source);
  writeFileSync(`${path}.constants.npz`, writeNpz(arrays));
  writeFileSync(`${path}.in.npz`, writeNpz(inputs.map((x, i) => [`arg${i}`, widened(x)])));
  return { path, source };
}

async function faultsIn(folder, cases) {
  await runPython(RUN_ALL, folder);
  const faults = cases.flatMap(({ path, source, expected }) => {
    const types = readFileSync(`${path}.types`, "utf8");
    if (types !== expected.map(({ dtype }) => numpyName(dtype)).join(" "))
      return `${types}\n${source}`;
    const actual = [...readArrays("out.npz", readFileSync(`${path}.out.npz`)).values()];
    return expected.flatMap((tensor, i) => {
      const tolerance = toleranceFor(tensor, 1e-12, 1e-5);
      const { message } = compareTensors(actual[i], widened(tensor), tolerance);
      return message ? `result ${i}: ${message}\n${source}` : [];
    });
  });
  return faults.join("\n");
}

test.skipIf(!python)(
  "random programs, as Python run by JAX, match the interpreter",
  async () => {
    const [folder, cases] = [scratch(), []];
    for (const [seed, name] of Object.keys(RANDOM_OPS).entries()) {
      const collect = fc.asyncProperty(fc.gen(), async (gen) => {
        const program = new RandomProgram(gen);
        program.oneOf(Object.values(RANDOM_OPS))(program);
        for (let i = 0; i < 2; i++) RANDOM_OPS[name](program);
        const module = program.module();
        // JAX has no generator with a state of three words.
        const isLong = ({ name: op, operands }) =>
          op.endsWith("bit_generator") && operands[0].type.shape[0] === 3;
        fc.pre(!program.b.ops.some(isLong));
        const written = write(join(folder, `${name}${cases.length}`), module, program.inputs);
        cases.push({ ...written, expected: await execute(module, program.inputs) });
      });
      await fc.assert(collect, { seed, numRuns: rounds, endOnFailure: true });
    }
    expect(await faultsIn(folder, cases)).toBe("");
  },
  300_000,
);

/** Integers wrap exactly, so any slip in the wiring shows and no rounding does. */
const T = "tensor<3xi64>";

/** Loops and arithmetic in which one stretch of ops recurs, under locations that may lie. */
function repetitive(gen) {
  const upTo = (max) => gen(fc.noBias, fc.nat(max));
  const any = (list) => list[upTo(list.length - 1)];
  const NAMES = ["add", "subtract", "multiply", "xor"];
  const recipe = Array.from({ length: 8 }, (_, i) => [any(NAMES), i + 1, upTo(i + 1)]);
  let count = 0;
  function block(lines, values, depth) {
    const emit = (text, location = "unknown") => {
      lines.push(`%${++count} = stablehlo.${text} loc(${location})`);
      return `%${count}`;
    };
    for (let steps = 2 + upTo(3); steps > 0; steps--) {
      const kind = upTo(depth < 2 ? 4 : 3);
      if (kind === 0) values.push(emit(`add ${values.at(-1)}, ${any(values)} : ${T}`));
      else if (kind === 1) {
        // An unrolled loop, in which a turn may be wired wrong, or be read afterwards.
        let state = [any(values), any(values)];
        const [fixed, escaped] = [any(values), []];
        for (let turns = 4 + upTo(4); turns > 0; turns--) {
          const own = [...state];
          for (const [name, a, b] of recipe) own.push(emit(`${name} ${own[a]}, ${own[b]} : ${T}`));
          own.push(emit(`add ${own.at(-1)}, ${upTo(15) ? fixed : any(values)} : ${T}`));
          const next = emit(`not ${own.at(-1)} : ${T}`);
          state = upTo(15) ? [next, emit(`negate ${own[4]} : ${T}`)] : [next, state[0]];
          if (upTo(15) === 0) escaped.push(any(own));
        }
        values.push([...escaped, ...state].reduce((a, b) => emit(`subtract ${a}, ${b} : ${T}`)));
      } else if (kind < 4) {
        const [own, slip] = [[any(values), any(values)], upTo(30)];
        recipe.forEach(([name, a, b], i) => {
          const text = `${name} ${own[a]}, ${own[i === slip ? a : b]} : ${T}`;
          own.push(emit(text, `"rate"("model.py":${i + 1}:0)`));
        });
        if (upTo(3) === 0) values.push(any(own));
        values.push(emit(`not ${own.at(-1)} : ${T}`));
      } else {
        const id = ++count;
        const inner = [...values, `%x${id}`, `%y${id}`];
        lines.push(`%${id}:3 = stablehlo.while(%i${id} = %zero, %x${id} = ${any(values)}, %y${id} = ${any(values)}) : tensor<i32>, ${T}, ${T} cond {
          %c${id} = stablehlo.compare LT, %i${id}, %two : (tensor<i32>, tensor<i32>) -> tensor<i1>
          stablehlo.return %c${id} : tensor<i1>
        } do {
          %n${id} = stablehlo.add %i${id}, %one : tensor<i32>`);
        block(lines, inner, depth + 1);
        lines.push(
          `stablehlo.return %n${id}, ${inner.at(-1)}, ${any(inner)} : tensor<i32>, ${T}, ${T} }`,
        );
        values.push(`%${id}#1`, `%${id}#2`);
      }
    }
  }
  const lines = ["zero", "one", "two"].map(
    (name, i) => `%${name} = stablehlo.constant dense<${i}> : tensor<i32>`,
  );
  const values = ["%u", "%v"];
  block(lines, values, 0);
  return `func.func @main(%u: ${T}, %v: ${T}) -> (${T} {jax.result_info = "u"}, ${T}, ${T}) {
    ${lines.join("\n")}
    return ${values.at(-1)}, ${any(values)}, ${any(values)} : ${T}, ${T}, ${T}
  }`;
}

test.skipIf(!python)(
  "the author's functions and loops, and reused names, change no result",
  async () => {
    const [folder, cases] = [scratch(), []];
    const texts = readdirSync("public/gallery")
      .filter((name) => name.endsWith(".mlir"))
      .map((name) => readFileSync(join("public/gallery", name), "utf8"));
    fc.assert(
      fc.property(fc.gen(), (gen) => void texts.push(repetitive(gen))),
      { seed: 1, numRuns: 10 * rounds },
    );
    for (const text of texts) {
      const fixed = refined(text);
      const inputs = fixed.functions[0].body.arguments.map(({ type: { dtype, shape } }, k) => {
        const length = elementCount(shape) * DTYPES[dtype].lanes;
        const at = (_, i) =>
          dtype === "i64"
            ? BigInt(1009 + 38 * k + 7 * i)
            : isInteger(dtype)
              ? 2
              : 0.02 + 0.01 * Math.sin(k + i);
        return fromValues(dtype, shape, Array.from({ length }, at));
      });
      const written = write(join(folder, `model${cases.length}`), parse(text), inputs);
      cases.push({ ...written, expected: await execute(fixed, inputs) });
    }
    const showing = (idiom) => cases.filter(({ source }) => idiom.test(source)).length;
    expect(showing(/def rate\(/)).toBeGreaterThan(5 * rounds);
    expect(showing(/fori_loop\(0, [4-8],/)).toBeGreaterThan(rounds);
    expect(await faultsIn(folder, cases)).toBe("");
  },
);

test.skipIf(!python)("under vmap a check raises only for a sample that fails it", async () => {
  const folder = scratch();
  const text = readFileSync("fixtures/cases/callback-in-untaken-branch/input.mlir", "utf8");
  write(join(folder, "guard"), parse(text), []);
  const script = `
import runpy, sys
import jax, numpy as np
main = runpy.run_path(sys.argv[1] + "/guard.py")["main"]
x = np.full((2, 6), 4.0)
print(jax.vmap(main)(x), jax.vmap(jax.grad(main))(x)[1, 0], flush=True)
x[1, 3] = -1
jax.vmap(main)(x).block_until_ready()
`;
  const { stdout, stderr } = await runPython(script, folder).catch((fault) => fault);
  expect(stdout.trim()).toBe("[12. 12.] 0.25");
  expect(stderr).toContain("The model reached a check");
});
