"""Heat conduction in a plate with insulated edges, by an explicit finite-volume scheme."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from exporting import save
from jax import Array


class Plate(NamedTuple):
    temperature: Array
    total_heat: Array
    hottest: Array


def heat(temperature: Array, conductivity: Array, fourier: Array, steps: Array) -> Plate:
    # A face conducts as well as the worse of its two cells.
    down = jnp.minimum(conductivity[1:], conductivity[:-1])
    across = jnp.minimum(conductivity[:, 1:], conductivity[:, :-1])

    def step(_: Array, t: Array) -> Array:
        vertical = jnp.pad(down * (t[1:] - t[:-1]), ((1, 1), (0, 0)))
        horizontal = jnp.pad(across * (t[:, 1:] - t[:, :-1]), ((0, 0), (1, 1)))
        return t + fourier * (vertical[1:] - vertical[:-1] + horizontal[:, 1:] - horizontal[:, :-1])

    final = jax.lax.fori_loop(0, steps, step, temperature)
    return Plate(final, jnp.sum(final), jnp.max(final))


if __name__ == "__main__":
    plate = "float64[h, w]"
    save(heat, plate, plate, "float64", "int32", constraints=["h >= 3", "w >= 3"])
