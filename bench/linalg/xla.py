"""The linear algebra benchmark's cases, and XLA's time for each on one core.

Usage: xla.py SCRATCH. For each case it writes the files and prints the name. It then answers each
line of input with a time in milliseconds, until a line is empty.
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)
SCRATCH = Path(sys.argv[1])
RANDOM = np.random.default_rng(0)


def real(*shape: int) -> Any:
    return RANDOM.normal(size=shape)


def complex_(*shape: int) -> Any:
    return real(*shape) + 1j * real(*shape)


def definite(a: Any) -> Any:
    return a @ np.conj(np.swapaxes(a, -1, -2)) + np.eye(a.shape[-1])


def spectrum(decompose: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Reads all of each result, in a way that no sign, phase or order changes."""
    return lambda a: [jnp.sum(abs(part) ** 4) for part in decompose(a)]


def newton(a: Any, b: Any) -> Any:
    return jax.lax.fori_loop(0, 200, lambda _, x: jnp.linalg.solve(a + jnp.diag(x * x), b), b)


eigh, eig = spectrum(jnp.linalg.eigh), spectrum(jnp.linalg.eig)
svd = spectrum(lambda a: jnp.linalg.svd(a, full_matrices=False))
CASES: dict[str, tuple[Callable[..., Any], list[Any]]] = {
    **{
        f"200 solves in a loop, n = {n}": (newton, [definite(real(n, n)), real(n)])
        for n in (4, 8, 9, 32, 64)
    },
    "10,000 solves in a batch, n = 4": (jnp.linalg.solve, [real(10_000, 4, 4), real(10_000, 4, 1)]),
    "10,000 eigh in a batch, n = 3": (eigh, [definite(real(10_000, 3, 3))]),
    "Solve by LU, n = 400": (jnp.linalg.solve, [real(400, 400), real(400)]),
    "The same, n = 1,000": (jnp.linalg.solve, [real(1000, 1000), real(1000)]),
    "The same, complex, n = 300": (jnp.linalg.solve, [complex_(300, 300), complex_(300)]),
    "Cholesky, f32, n = 500": (jnp.linalg.cholesky, [definite(real(500, 500)).astype(np.float32)]),
    "QR, n = 400": (jnp.linalg.qr, [real(400, 400)]),
    "eigh, n = 300": (eigh, [definite(real(300, 300))]),
    "eigh, complex, n = 200": (eigh, [definite(complex_(200, 200))]),
    "SVD, n = 300": (svd, [real(300, 300)]),
    "SVD, 20,000 by 10": (svd, [real(20_000, 10)]),
    "eig, n = 200": (eig, [real(200, 200)]),
}


def main() -> None:
    for name, (function, given) in CASES.items():
        inputs, call = jax.device_put(given), jax.jit(function)
        (SCRATCH / "model.mlir").write_text(call.lower(*inputs).as_text())
        np.savez(SCRATCH / "inputs.npz", *given)
        np.savez(SCRATCH / "expected.npz", *jax.tree.leaves(call(*inputs)))
        print(name, flush=True)
        while input():
            start = time.process_time()
            jax.block_until_ready(call(*inputs))
            print(1e3 * (time.process_time() - start), flush=True)


if __name__ == "__main__":
    main()
