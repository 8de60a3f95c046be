import {
  analyze,
  backendConfig,
  customCallTarget,
  printAttribute,
  printType,
  refine,
  retarget,
  walk,
} from "@refinery/ir";
import { compareTensors, readArrays } from "@refinery/tensor";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { localBridge } from "../../runtime-bridge/src/server/index.ts";
import { fromBase64, PYTHON, python } from "../../tensor/test/python.ts";
import { createWasmEngine } from "../src/wasm/index.ts";
import { execute, parse } from "./run.ts";

const PLATFORMS = ["cpu", "cuda", "rocm"];
const ROUTINES = [
  "eigh",
  "svd",
  "wide_svd",
  "singular_values",
  "qr",
  "lu",
  "cholesky",
  "solve",
  "triangular",
  "tridiagonal",
];
const CASES = [
  ...ROUTINES.flatMap((name) => [`${name} float64`, `${name} complex64`]),
  "threefry uint32",
  "eig float64",
  "eig complex64",
  "eigenvalues float64",
];

/** hipSolver has no eig. */
const platformsOf = (name) => (/^eig(?!h)/.test(name) ? ["cpu", "cuda"] : PLATFORMS);

/** Each result is unique, or is made so by multiplying the factors back together. */
const EXPORTS = `
import jax, jax.numpy as jnp, jax.scipy.linalg as sl
from jax import export, lax
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_threefry_gpu_kernel_lowering", True)
# JAX calls cuSolver's geev only when it finds a recent one.
import jax._src.lax.linalg, types
jax._src.lax.linalg.cuda_versions = types.SimpleNamespace(cusolver_get_version=lambda: 11705)
H = lambda a: jnp.conj(jnp.swapaxes(a, -1, -2))
def eigh(a):
    w, v = jnp.linalg.eigh(a + H(a))
    return w, (v * w[..., None, :]) @ H(v)
def svd(a):
    u, s, vt = jnp.linalg.svd(a, full_matrices=False)
    return s, (u * s[..., None, :]) @ vt
def eig(a):
    w, v = jnp.linalg.eig(a - 0.5 * H(a))
    return (v * w[..., None, :]) @ jnp.linalg.inv(v), jnp.sum(abs(v) ** 2, -2)
routines = {
    "eig": eig, "eigenvalues": lambda a: jnp.sum((jnp.linalg.eigvals(a - 0.5 * H(a)) + 1j) ** 3, -1) / 100,
    "eigh": eigh, "svd": lambda a: svd(a[..., :3]), "wide_svd": lambda a: svd(a[..., :3, :]),
    "singular_values": lambda a: jnp.linalg.svd(a, compute_uv=False), "qr": jnp.linalg.qr, "lu": lax.linalg.lu,
    "cholesky": lambda a: jnp.linalg.cholesky(a @ H(a)), "solve": lambda a: jnp.linalg.solve(a, H(a)),
    "triangular": lambda a: sl.solve_triangular(a, H(a), lower=True, trans="C"),
    "tridiagonal": lambda a: lax.linalg.tridiagonal_solve(a[:, 0].at[:, 0].set(0), a[:, 1] + 9, a[:, 2].at[:, -1].set(0), a),
    "threefry": lambda a: jax.random.bits(jax.random.wrap_key_data(a[0, 0, :2]), (7,), "uint32"),
}
rng, found = np.random.default_rng(0), {}
def npz(arrays):
    file = io.BytesIO(); np.savez(file, *arrays); return b64(file.getvalue())
for case in given:
    name, dtype = case.split()
    a = rng.normal(size=(2, 5, 5)) + 4 * np.eye(5) + (1j * rng.normal(size=(2, 5, 5)) if "complex" in dtype else 0)
    a = (abs(a) * 1000 if name == "threefry" else a).astype(dtype)
    f = jax.jit(routines[name])
    checks = [export.DisabledSafetyCheck.custom_call(t) for t in ("hipsparse_gtsv2_ffi", "cusolver_geev_ffi", "hiphybrid_eig_real", "hiphybrid_eig_comp")]
    texts = {p: export.export(f, platforms=[p], disabled_checks=checks)(a).mlir_module() for p in ("cpu", "cuda", "rocm")}
    found[case] = {"texts": texts, "input": npz([a]), "expected": npz(jax.tree.leaves(f(a)))}
answer(found)
`;

/** What a native library sees of each call to it. */
function calls(module) {
  const found = new Map();
  for (const { body } of module.functions) {
    walk(body, (op) => {
      if (!customCallTarget(op)) return;
      const { operand_layouts, result_layouts, output_operand_aliases } = op.attributes;
      found.set(customCallTarget(op), {
        config: Object.fromEntries(
          Object.entries(backendConfig(op)).map(([key, value]) => [key, printAttribute(value)]),
        ),
        types: [...op.operands, ...op.results].map(({ type }) => printType(type)),
        rest: [operand_layouts, result_layouts, output_operand_aliases].map(
          (value) => value && printAttribute(value),
        ),
      });
    });
  }
  return found;
}

describe.skipIf(!PYTHON)("retargeting", () => {
  let exports, bridge;
  beforeAll(() => {
    exports = python(EXPORTS, CASES);
    bridge = localBridge();
  });
  afterAll(() => bridge.close());

  const arrays = (encoded) => [...readArrays("arrays.npz", fromBase64(encoded)).values()];
  const moved = (name, from, to) =>
    refine(analyze(parse(exports[name].texts[from])), {}, { platform: to }).module;

  async function expectRight(name, module, engine?) {
    const results = await execute(module, arrays(exports[name].input), engine);
    const tolerance = name.endsWith("complex64")
      ? { rtol: 1e-4, atol: 1e-4 }
      : { rtol: 1e-11, atol: 1e-11 };
    const expected = arrays(exports[name].expected);
    expect(
      results.map((result, i) => compareTensors(result, expected[i], tolerance).message),
    ).toEqual(expected.map(() => ""));
  }

  test.each(CASES)(
    "%s gives JAX's answer from every platform, on every other and back",
    async (name) => {
      for (const from of PLATFORMS) {
        for (const to of platformsOf(name)) {
          const there = moved(name, from, to);
          const prefix = { cpu: /^lapack_/, cuda: /^cu/, rocm: /^hip/ }[to];
          expect([...calls(there).keys()].filter((target) => !prefix.test(target))).toEqual([]);
          await expectRight(name, there);
          if (from === "cuda" && to === from) await expectRight(name, there, createWasmEngine());
          await expectRight(
            name,
            retarget(there, platformsOf(name).includes(from) ? from : "cpu").module,
          );
        }
      }
    },
  );

  test.each(CASES)(
    "%s runs on the native library, from the other platform and by way of it",
    async (name) => {
      // `npm run test:gpu` names its GPU here.
      const engine = await bridge.engine({ device: process.env.REFINERY_DEVICE ?? "cpu" });
      const [own, other] = [engine.platform, engine.platform === "cpu" ? "cuda" : "cpu"];
      await expectRight(name, moved(name, other, own), engine);
      await expectRight(name, retarget(moved(name, own, other), own).module, engine);
    },
  );

  test("a rewritten call is the one that JAX writes for that platform", () => {
    const compared = new Set();
    for (const name of CASES) {
      for (const from of PLATFORMS) {
        for (const to of platformsOf(name).filter((other) => other !== from)) {
          const own = calls(parse(exports[name].texts[to]));
          for (const [target, call] of calls(moved(name, from, to))) {
            // For small matrices JAX asks the GPU for the full factors and slices them, so the calls differ.
            const isSliced = name.includes("svd") && [from, to].includes("cpu");
            if (!own.has(target) || isSliced) continue;
            expect({ name, from, target, ...call }).toEqual({
              name,
              from,
              target,
              ...own.get(target),
            });
            compared.add(target);
          }
        }
      }
    }
    expect([...compared]).toEqual(
      expect.arrayContaining([
        "cusolver_syevd_ffi",
        "cusolver_geev_ffi",
        "hipsolver_getrf_ffi",
        "cusolver_potrf_ffi",
        "cusolver_orgqr_ffi",
        "lapack_dgesdd_ffi",
        "lapack_cheevd_ffi",
      ]),
    );
  });
});
