"""Tensors between the channel and NumPy."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np
from channel import Channel, Json

Host = np.ndarray[Any, Any]

# XLA's CPU runtime uses memory with this alignment in place, and copies any other.
ALIGNMENT = 64

KINDS = {"i": "int", "ui": "uint", "f": "float"}
NAMED = {
    "i1": "bool",
    "index": "int64",
    "bf16": "bfloat16",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
}


@cache
def numpy_dtype(dtype: str) -> np.dtype[Any]:
    """From MLIR's spelling: `ui8` is `uint8`, and `f8E4M3FN` is `float8_e4m3fn`."""
    prefix = dtype[: 2 if dtype[0] == "u" else 1]
    rest = dtype.removeprefix(prefix).replace("E", "_e").lower()
    name = NAMED.get(dtype) or KINDS[prefix] + rest
    return np.dtype(getattr(ml_dtypes, name, name))


def receive(channel: Channel, signature: Json) -> Host:
    dtype = numpy_dtype(signature["dtype"])
    size = math.prod(signature["shape"]) * dtype.itemsize
    if size < 1 << 16:
        return np.frombuffer(channel.read(size), dtype).reshape(signature["shape"])
    memory = np.empty(size + ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % ALIGNMENT
    aligned = memory[start : start + size]
    channel.read_into(aligned.data)
    return aligned.view(dtype).reshape(signature["shape"])


def row_major_bytes(array: Host) -> memoryview:
    return array.ravel().view(np.uint8).data
