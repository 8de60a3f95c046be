"""A Poisson likelihood fit of a Gaussian peak on a falling background, by Fisher scoring."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from exporting import save
from jax import Array


class Fit(NamedTuple):
    curve: Array
    background: Array
    parameters: Array
    peak: Array
    peak_error: Array
    chi2_per_bin: Array


def fit(mass: Array, counts: Array, parameters: Array, step_size: Array, iterations: Array) -> Fit:
    """The parameters: log background, its slope, log signal, the peak's place, its log width."""
    bin_width = mass[1] - mass[0]

    def background(p: Array) -> Array:
        return bin_width * jnp.exp(p[0] - p[1] * (mass - mass[0]))

    def expected(p: Array) -> Array:
        pull = (mass - p[3]) / jnp.exp(p[4])
        return background(p) + bin_width * jnp.exp(p[2] - pull**2 / 2)

    def score_and_information(p: Array) -> tuple[Array, Array]:
        mu = expected(p)
        slopes = jax.jacfwd(expected)(p)
        return slopes.T @ (counts / mu - 1), slopes.T @ (slopes / mu[:, None])

    def step(_: Array, p: Array) -> Array:
        score, information = score_and_information(p)
        change = jnp.linalg.solve(information, score)
        # Far from the answer the likelihood is no parabola, so no parameter moves by more than 1.
        return p + step_size * change / jnp.maximum(1, jnp.max(jnp.abs(change)))

    best = jax.lax.fori_loop(0, iterations, step, parameters)
    curve = expected(best)
    covariance = jnp.linalg.inv(score_and_information(best)[1])
    chi2 = jnp.mean((counts - curve) ** 2 / curve)
    return Fit(curve, background(best), best, best[3], jnp.sqrt(covariance[3, 3]), chi2)


if __name__ == "__main__":
    types = "float64[n]", "float64[n]", "float64[5]", "float64", "int32"
    save(fit, *types, constraints=["n >= 8"])
