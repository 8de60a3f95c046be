"""A damped pendulum at large angles, and noisy readings of it for a fit to start from."""

import json
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from exporting import GALLERY, save
from jax import Array

SUBSTEPS = 8


class Swing(NamedTuple):
    angle: Array
    last_energy: Array


def pendulum(time: Array, length: Array, damping: Array, release: Array, gravity: Array) -> Swing:
    """Let go from rest at time 0. Runge-Kutta steps lead from each time to the next."""

    def rate(state: Array) -> Array:
        return jnp.stack([state[1], -gravity / length * jnp.sin(state[0]) - damping * state[1]])

    def advance(state: Array, interval: Array) -> tuple[Array, Array]:
        h = interval / SUBSTEPS

        def step(_: Array, y: Array) -> Array:
            k1 = rate(y)
            k2 = rate(y + h / 2 * k1)
            k3 = rate(y + h / 2 * k2)
            return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + rate(y + h * k3))

        state = jax.lax.fori_loop(0, SUBSTEPS, step, state)
        return state, state[0]

    intervals = jnp.diff(time, prepend=0.0)
    last, angle = jax.lax.scan(advance, jnp.stack([release, 0.0]), intervals)
    energy = (length * last[1]) ** 2 / 2 + gravity * length * (1 - jnp.cos(last[0]))
    return Swing(angle, energy)


def write_readings() -> None:
    time = np.arange(1, 81) / 10
    truth = [jnp.asarray(value) for value in (1.2, 0.35, 2.0, 9.81)]
    noise = 0.12
    exact = np.asarray(pendulum(jnp.asarray(time), *truth).angle)
    angle = np.round(exact + noise * np.random.default_rng(0).standard_normal(time.size), 3)
    readings = {"inputs": {"time": time.tolist()}, "observed": angle.tolist(), "sigma": noise}
    (GALLERY / "pendulum.json").write_text(json.dumps(readings) + "\n", newline="\n")


if __name__ == "__main__":
    save(pendulum, "float64[n]", *["float64"] * 4)
    write_readings()
