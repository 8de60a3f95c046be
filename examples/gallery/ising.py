"""The Ising model on a periodic square lattice, by checkerboard heat-bath sweeps (J = k = 1)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from exporting import save
from jax import Array


class Lattice(NamedTuple):
    spins: Array
    key: Array
    magnetization: Array
    energy: Array


def neighbours(s: Array) -> Array:
    rows = jnp.concatenate([s[1:], s[:1]]) + jnp.concatenate([s[-1:], s[:-1]])
    return rows + jnp.hstack([s[:, 1:], s[:, :1]]) + jnp.hstack([s[:, -1:], s[:, :-1]])


def ising(spins: Array, key: Array, temperature: Array, field: Array, sweeps: Array) -> Lattice:
    index = jnp.arange(spins.shape[0])
    colour = (index[:, None] + index) & 1

    def half_sweep(i: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        s, chain = state
        chain, draw = jax.random.split(chain)
        chance_up = jax.nn.sigmoid(2 * (neighbours(s) + field) / temperature)
        up = jax.random.uniform(draw, s.shape, jnp.float32) < chance_up
        # No two sites of one colour touch, so they can all change at once.
        return jnp.where(colour == i & 1, 2.0 * up - 1, s), chain

    spins, key = jax.lax.fori_loop(0, 2 * sweeps, half_sweep, (spins, key))
    energy = -jnp.mean(spins * (neighbours(spins) / 2 + field))
    return Lattice(spins, key, jnp.mean(spins), energy)


if __name__ == "__main__":
    types = "float64[n, n]", "uint32[2]", "float64", "float64", "int32"
    save(ising, *types, constraints=["n >= 4", "mod(n, 2) == 0"])
