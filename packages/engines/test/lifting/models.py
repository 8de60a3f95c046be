"""Exports small models at fixed sizes, and judges dynamic modules by upstream's refinement and XLA.

Reads a JSON request on standard input and prints a JSON answer.
"""

import json
import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend import backend
from jax.extend.mlir import refine_polymorphic_shapes
from jax.interpreters import mlir
from jaxlib import lapack
from jaxlib.mlir import ir, passmanager
from jaxlib.mlir.dialects import stablehlo

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_platforms", "cpu")


def plate(u):
    h, w = u.shape
    inner = u[1:-1, 1:-1]
    laplacian = (u[2:, 1:-1] + u[:-2, 1:-1] - 2 * inner) * (h - 1) ** 2
    laplacian += (u[1:-1, 2:] + u[1:-1, :-2] - 2 * inner) * (w - 1) ** 2
    return jnp.pad(laplacian, 1), u.mean(), u.reshape(-1)[1:]


def restrict(u):
    return (u[:-2:2] + 2 * u[1:-1:2] + u[2::2]) / 4, u[1::3], u[::-1], u[: len(u) // 2]


def pooled(u):
    image = u[None, None]
    smooth = lax.conv(image, jnp.array([[[0.25, 0.5, 0.25]]]), (2,), "SAME")
    return smooth, lax.reduce_window(u, -jnp.inf, lax.max, (3,), (2,), "SAME")


def scan(drive, x):
    def step(state, force):
        state = 0.9 * state + force / len(drive)
        return state, state.sum()

    return lax.scan(step, x, drive)


def reverse_scan(u):
    total = lax.fori_loop(1, len(u) - 1, lambda i, s: s + u[i + 1] * u[i - 1], 0.0)
    return total, lax.scan(lambda s, x: (s / 2 + x, s), 0.0, u, reverse=True)[1]


def tables(u):
    n = len(u)
    ring = np.roll(np.arange(n), -1)
    stiffness = 2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)
    return u * np.linspace(0, 1, n), u[ring], stiffness @ u, u + np.arange(n)


def statistics(u):
    n = len(u)
    moments = u.std(ddof=1), u.sum() / np.sqrt(n), u[0] * (n / 2), u[-1] * 2 * np.pi / n
    return *moments, jnp.cumsum(u), jnp.roll(u, 1), jnp.sort(u), lax.top_k(u, n - 2)[0], jnp.diff(u)


def single_precision(u):
    u = u.astype(jnp.float32)
    return u.mean(), u * (0.1 / len(u)), jnp.linspace(0, 1, len(u), dtype=jnp.float32) * u


def noise(u):
    return u + jax.random.uniform(jax.random.key(3), u.shape)


def solve(a, b):
    spd = a @ a.T + len(b) * jnp.eye(len(b))
    return jnp.linalg.solve(spd, b), jnp.linalg.cholesky(spd), jnp.trace(a)


def flat_state(y):
    x = y.reshape(-1, 3)
    return (x - x.mean(0)).reshape(-1), jnp.concatenate([y, y[:3]])


def deposit(u):
    n = len(u)
    cells = jnp.floor(jnp.abs(u) * 3).astype(jnp.int32) % n
    return jnp.zeros(n + 1).at[cells].add(u), u.at[-1].set(0.0), u.at[1:-1].add(1.0)


def unrolled(u):
    return sum(u[i] * (i + 1) for i in range(len(u)))


def lawless(u):
    return u * float(np.random.default_rng(len(u)).random())


def spectrum(u):
    halves = jnp.fft.rfft(u)
    return (
        jnp.abs(halves),
        jnp.fft.irfft(halves, len(u)),
        jnp.fft.fft(u).real * np.fft.fftfreq(len(u)),
    )


def hessenberg(a):
    return jax.scipy.linalg.hessenberg(a)


def search(u):
    return jnp.interp(jnp.array([-0.7, 0.1, 0.9]), jnp.sort(u), jnp.sort(u) ** 3)


def head(u):
    return u[:20].sum(), u[-12:].mean(), jnp.median(u)


def pairs(u):
    return jnp.abs(u[:, None] - u).mean(), lax.dynamic_slice(u, (jnp.argmax(u),), (len(u) - 2,))


def mean(u):
    return u.mean()


def last(u):
    return u[-1]


def running(u):
    return jnp.cumsum(u)


def ring(u):
    return jnp.roll(u, 1)


def decay(u):
    return lax.scan(lambda total, v: (total * 0.5 + v, total), 0.0, u)[0]


def spacing(u):
    return u * (2 * np.pi / len(u))


def harmless(u):
    return lax.fori_loop(0, 100, lambda _, v: 0.5 * jnp.sin(v) - 9.81, u).sum()


def per_sample(x, k):
    steps = lax.while_loop(lambda s: jnp.abs(s[0]) < 9, lambda s: (s[0] * 2, s[1] + 1), (x[0], 0))
    branch = lax.switch(k[0], [jnp.sin, jnp.cos, lambda v: v[::-1]], x)
    guarded = lax.cond(
        x[1] > 0, lambda: lax.while_loop(lambda v: v < 5, lambda v: v * 2, x[1]), lambda: x[2]
    )
    window = lax.dynamic_slice(x, (k[1],), (2,))
    return (
        steps[1],
        branch,
        guarded,
        lax.dynamic_update_slice(x, window, (k[2],)),
        x.at[k].add(x[:3]),
        x[k],
        jnp.convolve(x, x[:3]),
        lax.pad(x, x[0], [(1, 2, 1)]),
    )


# Each model's argument shapes; a trailing "i" asks for integers.
MODELS = {
    plate: ["h,w"],
    scan: ["n,2", "2,"],
    solve: ["n,n", "n,"],
    hessenberg: ["n,n"],
    flat_state: ["3*n,"],
    per_sample: ["n,", "3,i"],
}
SPECS = {name: (f, MODELS.get(f, ["n,"])) for name, f in list(globals().items()) if callable(f)}


def arguments(name, sizes, batch=()):
    rng = np.random.default_rng(0)
    made = []
    for spec in SPECS[name][1]:
        shape = (*batch, *eval(spec.rstrip("i"), {}, sizes))
        made.append(rng.integers(0, 7, shape) if spec.endswith("i") else rng.normal(size=shape))
    return made


def refined(text, shapes):
    with mlir.make_ir_context(), ir.Location.unknown():
        module = ir.Module.parse(text)
        given = ir.SymbolTable(module.operation)["main"].type.inputs
        pairs = zip(shapes, given, strict=True)
        types = ",".join(str(ir.RankedTensorType.get(s, t.element_type)) for s, t in pairs)
        pipeline = f"builtin.module(stablehlo-refine-arguments{{types='{types}'}})"
        passmanager.PassManager.parse(pipeline).run(module.operation)
        bytecode = refine_polymorphic_shapes(
            mlir.module_to_bytecode(module),
            enable_shape_assertions=True,
            validate_static_shapes=True,
            enable_shardy=True,
        )
        return str(ir.Module.parse(bytecode))


def run(text, inputs):
    client = backend.get_backend("cpu")
    options = backend.get_compile_options(num_replicas=1, num_partitions=1)
    module = refined(text, [list(array.shape) for array in inputs])
    executable = client.compile_and_load(module, client.devices()[:1], options)
    return [np.asarray(result) for result in executable.execute(jax.device_put(inputs))]


def compare(actual, expected, rtol=1e-11):
    for got, want in zip(actual, jax.tree.leaves(expected), strict=True):
        limit = max(rtol, 1e-5) if got.dtype == np.float32 else rtol
        np.testing.assert_allclose(got, np.asarray(want), limit, limit, strict=True)


def export(name, sizes):
    return jax.jit(SPECS[name][0]).lower(*arguments(name, sizes)).as_text()


def matches_jax(name, text, sizes, batch=()):
    inputs = arguments(name, sizes, batch)
    function = jax.jit(SPECS[name][0])
    if not batch:
        return compare(run(text, inputs), function(*inputs))
    rows = [function(*sample) for sample in zip(*inputs, strict=True)]
    return compare(run(text, inputs), jax.tree.map(lambda *parts: np.stack(parts), *rows))


def matches_case(text, inputs, outputs, copies, rtol):
    """Runs a stored case, as a batch of equal samples unless `copies` is 0."""

    def load(path, prefix):
        with np.load(path) as file:
            arrays = [file[f"{prefix}{i}"] for i in range(len(file))]
        return [np.stack([array] * copies) if copies else array for array in arrays]

    compare(run(text, load(inputs, "arg")), load(outputs, "result"), rtol)


def answer(task, *args):
    try:
        return globals()[task](*args) or ""
    except Exception as error:
        return f"{type(error).__name__}: {error}"[:600]


if __name__ == "__main__":
    stablehlo.register_stablehlo_passes()
    lapack.prepare_lapack_call("getrf_ffi", np.dtype(np.float64))
    print(json.dumps([answer(*request) for request in json.load(sys.stdin)]))
