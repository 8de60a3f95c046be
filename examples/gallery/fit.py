"""A Gaussian peak on a falling background, and the Poisson likelihood of counts under it."""

from typing import NamedTuple

import jax.numpy as jnp
from exporting import save
from jax import Array


class Spectrum(NamedTuple):
    curve: Array
    background: Array
    nll: Array


def fit(
    mass: Array, counts: Array, level: Array, slope: Array, height: Array, peak: Array, width: Array
) -> Spectrum:
    """`level` and `height` are counts per unit of mass."""
    bin_width = mass[1] - mass[0]
    background = bin_width * level * jnp.exp(-slope * (mass - mass[0]))
    curve = background + bin_width * height * jnp.exp(-(((mass - peak) / width) ** 2) / 2)
    # Measured from a curve through every count, so that twice this is near the number of bins.
    nll = jnp.sum(curve - counts + counts * jnp.log(jnp.maximum(counts, 1) / curve))
    return Spectrum(curve, background, nll)


if __name__ == "__main__":
    save(fit, "float64[n]", "float64[n]", *["float64"] * 5, constraints=["n >= 8"])
