"""Softened gravity between n bodies (G = 1), by drift-kick-drift leapfrog."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from exporting import save
from jax import Array


class State(NamedTuple):
    positions: Array
    velocities: Array
    energy: Array


def orbits(
    positions: Array, velocities: Array, masses: Array, softening: Array, dt: Array, steps: Array
) -> State:
    def pairs(x: Array) -> tuple[Array, Array]:
        separation = x[None, :, :] - x[:, None, :]
        return separation, jax.lax.rsqrt(jnp.sum(separation**2, axis=-1) + softening**2)

    def step(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        x, v = state
        x += dt / 2 * v
        separation, inverse = pairs(x)
        v += dt * jnp.sum((masses * inverse**3)[:, :, None] * separation, axis=1)
        return x + dt / 2 * v, v

    x, v = jax.lax.fori_loop(0, steps, step, (positions, velocities))
    kinetic = jnp.sum(masses[:, None] * v**2) / 2
    # The sum over all pairs counts each body once with itself.
    pairwise = jnp.sum(masses[:, None] * masses * pairs(x)[1]) - jnp.sum(masses**2) / softening
    return State(x, v, kinetic - pairwise / 2)


if __name__ == "__main__":
    save(orbits, "float64[n, 3]", "float64[n, 3]", "float64[n]", "float64", "float64", "int32")
