"""Writes model.mlir and crop.mlir, which call a kernel that neither of them holds."""

from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
from jax import lax

TARGET = "bicubic_resize"


def resize(image: jax.Array) -> jax.Array:
    h, w = image.shape
    result = jax.ShapeDtypeStruct((2 * h, 3 * w), image.dtype)
    return jax.ffi.ffi_call(TARGET, result)(image, a=np.float64(-0.5))


def crop(image: jax.Array) -> jax.Array:
    """Without its border, turned by a quarter. A strided kernel reads this in place."""
    h, w = image.shape
    return resize(lax.rev(lax.slice(image, (1, 1), (h - 1, w - 1)).T, (0,)))


def write(name: str, function: Callable[[jax.Array], jax.Array]) -> None:
    shape = jax.export.symbolic_shape("h, w", constraints=["h >= 3", "w >= 3"])
    allowed = [jax.export.DisabledSafetyCheck.custom_call(TARGET)]
    export = jax.export.export(jax.jit(function), disabled_checks=allowed)
    text = export(jax.ShapeDtypeStruct(shape, np.float64)).mlir_module()
    Path(__file__).with_name(name).write_text(text)


jax.config.update("jax_enable_x64", True)
# Leaves the exporter's paths out of the files.
jax.config.update("jax_traceback_in_locations_limit", 0)
write("model.mlir", resize)
write("crop.mlir", crop)
