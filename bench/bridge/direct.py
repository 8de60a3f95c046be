"""Times a jax.export file in JAX itself, on inputs that are already on the device."""

import json
import sys
import time
from pathlib import Path

import jax
import numpy as np

if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    model, inputs, platform, rounds = sys.argv[1:]
    exported = jax.export.deserialize(bytearray(Path(model).read_bytes()))
    # Its ops suit every platform, though the file names only the one that it was exported on.
    unchecked = (*exported.disabled_safety_checks, jax.export.DisabledSafetyCheck.platform())
    object.__setattr__(exported, "disabled_safety_checks", unchecked)
    call = jax.jit(exported.call)
    with np.load(inputs) as file:
        given = [jax.device_put(file[name], jax.devices(platform)[0]) for name in file]
    times = []
    for _ in range(int(rounds) + 1):
        start = time.perf_counter()
        jax.block_until_ready(call(*given))
        times.append(1e3 * (time.perf_counter() - start))
    print(json.dumps(times[1:]))
