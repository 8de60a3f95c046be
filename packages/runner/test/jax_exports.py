"""Writes modules as the installed JAX lowers them, and its answers, to the .npz that is named."""

import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax._src.export import _export
from jax.experimental import checkify, sparse
from jax.sharding import PartitionSpec as P

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_num_cpu_devices", 4)
rng = np.random.default_rng(0)
arrays = {}


def text(key, value):
    arrays[key] = np.frombuffer(value.encode(), np.uint8)


def lowered(name, function, *inputs, platform="cpu"):
    traced = jax.jit(function).trace(*inputs)
    text(f"{name}/text", traced.lower(lowering_platforms=(platform,)).as_text(debug_info=True))


def answers(name, function, *inputs):
    arrays.update({f"{name}/input{i}": x for i, x in enumerate(inputs)})
    outputs = jax.tree.leaves(jax.jit(function)(*inputs))
    arrays.update({f"{name}/output{i}": np.asarray(x) for i, x in enumerate(outputs)})


def case(name, function, *inputs, platform="cpu"):
    lowered(name, function, *inputs, platform=platform)
    answers(name, function, *inputs)


def symbolic(name, function, shapes, *inputs):
    specs = jax.export.symbolic_args_specs(inputs, shapes)
    checks = [jax.export.DisabledSafetyCheck.custom_call("tridiagonal_solve_perturbed_ffi")]
    exported = jax.export.export(jax.jit(function), disabled_checks=checks)(*specs)
    arrays[f"{name}/bytecode"] = np.frombuffer(exported.mlir_module_serialized, np.uint8)
    answers(name, function, *inputs)


mesh = jax.make_mesh((2, 2), ("a", "b"), axis_types=(jax.sharding.AxisType.Auto,) * 2)
BLOCKS = P("a", "b")
grid = rng.normal(size=(8, 4))


def mapped(body, given=BLOCKS, made=BLOCKS, **options):
    return jax.shard_map(
        body, mesh=mesh, in_specs=given, out_specs=made, check_vma=False, **options
    )


def collectives(x):
    return (
        lax.psum(x, "a") + lax.pmax(x, ("a", "b")) * lax.axis_index("b"),
        lax.all_gather(x, ("b", "a"), axis=1, tiled=True),
        lax.psum_scatter(x, "b", tiled=True),
        lax.all_to_all(x, "a", 0, 1, tiled=True),
        lax.ppermute(x, "a", [(0, 1)]),
    )


def in_loops(x):
    def step(y, _):
        y = jax.jit(lambda z: lax.ppermute(z, "b", [(0, 1), (1, 0)]))(y) + jnp.sin(y)
        return y, y.sum(0)

    x, sums = lax.scan(step, x, length=3)
    count = 1 + 2 * lax.axis_index("a")
    x = lax.fori_loop(0, count, lambda _, y: y + lax.psum(y, "b") / 4, x)
    return lax.cond(count > 1, lambda y: lax.pmin(y, "b"), jnp.cos, x), sums


def partly(x):
    return lax.psum(x, "b") + lax.axis_index("b")


case("shard_map with each collective", mapped(collectives), grid)
case("shard_map with collectives in loops and branches", mapped(in_loops), grid)
case("shard_map of two axes on one", mapped(collectives, P(("b", "a")), P(("a", "b"))), grid)
case("shard_map of some axes", mapped(partly, P("b"), P("b"), axis_names={"b"}), grid)
symbolic("shard_map of any size", mapped(collectives), ["4*n, 4"], grid)

dense = np.where(rng.uniform(size=(5, 4)) < 0.5, rng.normal(size=(5, 4)), 0) * [
    [1],
    [0],
    [1],
    [1],
    [0],
]
padded = sparse.BCSR.fromdense(dense, nse=15)
case("sparse products", lambda x, y: (padded @ x, padded @ y), grid[0], grid[:4, :3])

factor = np.linalg.cholesky(grid.T @ grid).T
case("cholesky_update", lax.linalg.cholesky_update, factor, grid[0], platform="cuda")
case(
    "syrk",
    lambda a, c: lax.linalg.symmetric_product(a, c, alpha=2.0, beta=3.0, symmetrize_output=True),
    grid[:4, :3],
    grid.T @ grid,
    platform="cuda",
)


def perturbed(*operands):
    return lax.linalg.tridiagonal_solve(*operands, perturb_singular=True)


bands, sides = rng.normal(size=(3, 2, 6)), rng.normal(size=(2, 6, 3))
case("perturbed solve, complex", perturbed, *(bands + 1j * bands[::-1]), sides + 0j)
case(
    "perturbed solve, singular",
    perturbed,
    -np.ones(3),
    np.array([1.0, 2, 1]),
    -np.ones(3),
    grid[:3],
)
case("perturbed solve, one equation", perturbed, *bands[:, 0, :1], sides[0, :1])
symbolic("perturbed solve, any size", perturbed, ["b, n"] * 3 + ["b, n, 3"], *bands, sides)


def guarded(x):
    def raising(y):
        return jax.pure_callback(lambda code: None, y, jnp.int32(1))

    def step(y):
        jax.debug.print("{}", y, ordered=True)
        return lax.cond(y < 0, raising, lambda z: z + 1, y)

    return lax.while_loop(lambda y: y < 3, step, x)


def positive(x):
    checkify.check(x > 0, "not positive: {x}", x=x)
    return jnp.log(x)


lowered("guarded", guarded, np.float64(0))
lowered("checkified", checkify.checkify(positive), np.float64(0))
lowered("computed in Python", lambda x: jax.pure_callback(np.sin, x, x), np.float64(0))
text("stable", " ".join(sorted(_export._CUSTOM_CALL_TARGETS_GUARANTEED_STABLE)))
np.savez(sys.argv[1], **arrays)
