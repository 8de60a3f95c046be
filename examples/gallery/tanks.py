"""Tanks that drain by Torricelli's law. This one has a bug on purpose: it gives NaN."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from exporting import save
from jax import Array


class Levels(NamedTuple):
    history: Array
    longest_time: Array


def tanks(levels: Array, holes: Array, intervals: Array) -> Levels:
    def step(level: Array, dt: Array) -> tuple[Array, Array]:
        outflow = holes * jnp.sqrt(level)
        level -= dt * outflow
        return level, level

    time_to_empty = jnp.where(holes > 0, 2 * jnp.sqrt(levels) / holes, 0)
    _, history = jax.lax.scan(step, levels, intervals)
    return Levels(history, jnp.max(time_to_empty))


if __name__ == "__main__":
    save(tanks, "float64[n]", "float64[n]", "float64[t]")
