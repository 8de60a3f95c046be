"""A chain of unit masses and stiffening springs between two walls, exported at one size only."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from exporting import save
from jax import Array


class Chain(NamedTuple):
    displacement: Array
    velocity: Array
    energy: Array


def chain(
    displacement: Array, velocity: Array, stiffening: Array, dt: Array, steps: Array
) -> Chain:
    def stretch(u: Array) -> Array:
        walled = jnp.pad(u, 1)
        return walled[1:] - walled[:-1]

    def step(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        u, v = state
        u += dt / 2 * v
        tension = stretch(u) + stiffening * stretch(u) ** 3
        v += dt * (tension[1:] - tension[:-1])
        return u + dt / 2 * v, v

    u, v = jax.lax.fori_loop(0, steps, step, (displacement, velocity))
    springs = stretch(u) ** 2 / 2 + stiffening * stretch(u) ** 4 / 4
    return Chain(u, v, jnp.sum(v**2) / 2 + jnp.sum(springs))


if __name__ == "__main__":
    save(chain, "float64[101]", "float64[101]", "float64", "float64", "int32")
