import { costOf, evaluateCost, formatDim, formatPeak, largestFitting } from "@refinery/ir";
import { expect, test } from "vitest";
import { PYTHON, python } from "../../tensor/test/python.ts";
import { main, valid } from "./helpers.ts";

const EXPORTS = `
import jax, jax.numpy as jnp
from jax import export, lax
def conv(stride, padding, base=1, spread=1, groups=1):
    return lambda x, k: lax.conv_general_dilated(x, k, (stride, stride), padding, (base, base), (spread, spread), feature_group_count=groups)
programs = {
    "matmul": (jnp.matmul, ["n, 24", "24, 2*n"]),
    "batched matmul": (jnp.matmul, ["3, n, n", "3, n, 5"]),
    "convolution": (conv(1, "VALID"), ["2, 3, n + 4, 9", "4, 3, 3, 3"]),
    "padded convolution": (conv(2, [(1, 1), (2, 0)]), ["2, 3, n + 4, 9", "4, 3, 3, 3"]),
    "dilated convolution": (conv(1, [(2, 2), (1, 1)], 2, 2), ["1, 3, n + 4, 9", "4, 3, 3, 2"]),
    "grouped convolution": (conv(1, [(1, 1), (1, 1)], groups=2), ["2, 4, n + 4, 9", "6, 2, 3, 3"]),
    "elementwise": (lambda x, y: jnp.exp(x * y - x) / jnp.maximum(jnp.sin(y), x), ["n, 7", "n, 7"]),
    "reduction": (lambda x, y: jnp.sum(x * y, axis=1), ["n, 7", "n, 7"]),
}
found = {}
for name, (f, specs) in programs.items():
    scope = export.SymbolicScope()
    symbolic = [jax.ShapeDtypeStruct(export.symbolic_shape(s, scope=scope), np.float32) for s in specs]
    fixed = [jax.ShapeDtypeStruct(eval(s, {"n": given}), np.float32) for s in specs]
    cost = jax.jit(f).lower(*fixed).cost_analysis()
    found[name] = [export.export(jax.jit(f))(*symbolic).mlir_module(), cost["flops"], cost.get("transcendentals", 0)]
answer(found)
`;

test.skipIf(!PYTHON)("FLOPs agree with XLA's cost analysis", () => {
  const programs = Object.entries(python(EXPORTS, 13));
  const ours = programs.map(([name, [text]]) => {
    const { flops, transcendentals } = evaluateCost(costOf(valid(text)), { n: 13 });
    return [name, flops, transcendentals];
  });
  expect(ours).toEqual(
    programs.map(([name, [, flops, transcendentals]]) => [name, flops, transcendentals]),
  );
});

test("memory is freed at a value's last use, and gives the largest size that fits", () => {
  const [V, M] = ["tensor<?xf64>", "tensor<?x?xf64>"];
  const cost = costOf(
    valid(
      main(
        `%a: ${V}`,
        M,
        `
    %0 = stablehlo.dot_general %a, %a, contracting_dims = [] x [] : (${V}, ${V}) -> ${M}
    %1 = stablehlo.negate %0 : ${M}
    %2 = stablehlo.negate %1 : ${M}
    return %2 : ${M}`,
      ),
    ),
  );
  expect([formatDim(cost.flops), formatPeak(cost, {})]).toEqual(["4*d0^2", "16*d0^2 + 8*d0"]);
  expect(largestFitting(cost, {}, "d0", 16 * 100 ** 2 + 800)).toBe(100);
  expect(largestFitting(cost, {}, "d0", 16 * 100 ** 2 + 799)).toBe(99);
});
