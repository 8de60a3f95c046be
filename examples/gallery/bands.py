"""The energy bands of a tight-binding chain with q sites in its unit cell."""

from typing import NamedTuple

import jax.numpy as jnp
from exporting import save
from jax import Array


class Bands(NamedTuple):
    energies: Array
    gap: Array


def bands(k: Array, potential: Array, depth: Array, hopping: Array) -> Bands:
    q = potential.shape[0]
    site = jnp.arange(q)
    next_site = site[:, None] + 1 == site
    wraps = (site[:, None] == q - 1) & (site == 0)
    # Bloch's theorem: the hop that leaves the cell picks up the phase exp(ik).
    forward = -hopping * (next_site + wraps * jnp.exp(1j * k)[:, None, None])
    on_site = depth * potential * (site[:, None] == site)
    energies = jnp.linalg.eigvalsh(on_site + forward + jnp.conj(forward).mT)
    return Bands(energies, jnp.min(energies[:, 1]) - jnp.max(energies[:, 0]))


if __name__ == "__main__":
    save(bands, "float64[m]", "float64[q]", "float64", "float64", constraints=["q >= 2"])
