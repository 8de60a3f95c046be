"""Lorenz's convection model for b starting points, by fourth-order Runge-Kutta."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from exporting import save
from jax import Array

STRIDE = 4


class Paths(NamedTuple):
    paths: Array
    start: Array
    log_spread: Array


def lorenz(start: Array, intervals: Array, sigma: Array, rho: Array, beta: Array) -> Paths:
    def rate(state: Array) -> Array:
        x, y, z = state.T
        return jnp.stack([sigma * (y - x), x * (rho - z) - y, x * y - beta * z], axis=1)

    def step(state: Array, dt: Array) -> tuple[Array, Array]:
        a = rate(state)
        b = rate(state + dt / 2 * a)
        c = rate(state + dt / 2 * b)
        state += dt / 6 * (a + 2 * b + 2 * c + rate(state + dt * c))
        return state, state

    end, paths = jax.lax.scan(step, start, intervals)
    spread = jnp.max(jnp.abs(end - end[0]))
    # Starting again a few steps along makes the paths creep forward in play mode.
    return Paths(paths, paths[STRIDE - 1], jnp.log10(spread))


if __name__ == "__main__":
    types = "float64[b, 3]", "float64[t]", "float64", "float64", "float64"
    save(lorenz, *types, constraints=[f"t >= {STRIDE}", "b >= 2"])
