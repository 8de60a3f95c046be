"""A wave packet meets a square barrier: Schrödinger's equation with ħ = m = 1, on a ring."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from exporting import save
from jax import Array

LENGTH = 200.0


class Wave(NamedTuple):
    density: Array
    barrier: Array
    x: Array
    psi: Array
    transmitted: Array


def tunnelling(psi: Array, momentum: Array, height: Array, width: Array, duration: Array) -> Wave:
    n = psi.shape[0]
    dx = LENGTH / jnp.asarray(n, jnp.float64)
    x = (jnp.arange(n) + 0.5) * dx - LENGTH / 2
    # A cell that the barrier covers in part gets that part of its height.
    barrier = height * jnp.clip((width / 2 - jnp.abs(x)) / dx + 0.5, 0, 1)
    potential = barrier * momentum**2 / 2

    def rate(p: Array) -> Array:
        neighbours = jnp.concatenate([p[1:], p[:1]]) + jnp.concatenate([p[-1:], p[:-1]])
        return -1j * ((p - neighbours / 2) * (1 / dx**2) + potential * p)

    # Runge-Kutta is stable while dt times the largest energy stays below 2.8.
    steps = jnp.ceil(duration * (2 / dx**2 + jnp.max(jnp.abs(potential)))).astype(jnp.int32)
    dt = duration / jnp.maximum(steps, 1)

    def step(_: Array, p: Array) -> Array:
        a = rate(p)
        b = rate(p + dt / 2 * a)
        c = rate(p + dt / 2 * b)
        return p + dt / 6 * (a + 2 * b + 2 * c + rate(p + dt * c))

    psi = jax.lax.fori_loop(0, steps, step, psi)
    density = psi.real**2 + psi.imag**2
    return Wave(density, barrier, x, psi, jnp.sum(density * (x > 0)) / jnp.sum(density))


if __name__ == "__main__":
    save(tunnelling, "complex128[n]", *["float64"] * 4, constraints=["n >= 3"])
