"""The frames of packages/cli/src/host/pipe.ts: two lengths, JSON, and then its arrays' bytes."""

import json
import struct
from io import FileIO
from typing import Any

import numpy as np

PREFIX = struct.Struct("<IQ")
ALIGNMENT = 16
SMALL_BYTES = 2**16

DTYPES = {
    "i1": np.dtype(bool),
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"complex<f{bits}>": np.dtype(f"complex{2 * bits}") for bits in (32, 64)},
}
NAMES = {dtype: name for name, dtype in DTYPES.items()}


def plain(array: np.ndarray) -> np.ndarray:
    """The same values, row by row, in a type that both sides have."""
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder()
    # bfloat16 and its kin widen exactly.
    if dtype not in NAMES and dtype.type.__module__ == "ml_dtypes":
        dtype = np.dtype(np.float32)
    if dtype not in NAMES:
        raise TypeError(f"An array of {array.dtype} cannot be given. Convert it to plain numbers.")
    return np.asarray(array, dtype, order="C")


def encode(message: object) -> list[Any]:
    parts: list[Any] = []

    def place(value: object) -> object:
        if not isinstance(value, np.ndarray):
            raise TypeError(f"{value!r} cannot be given to a model.")
        array = plain(value)
        parts.extend([array.reshape(-1).view(np.uint8), bytes(-array.nbytes % ALIGNMENT)])
        return {"$array": [NAMES[array.dtype], array.shape]}

    header = json.dumps(message, default=place, allow_nan=False).encode()
    length = sum(map(len, parts))
    frame = [PREFIX.pack(len(header), length), header, *parts]
    return frame if length > SMALL_BYTES else [b"".join(frame)]


def write(pipe: FileIO, parts: list[Any]) -> None:
    for part in parts:
        rest = memoryview(part)
        while rest:
            rest = rest[pipe.write(rest) :]


def read(pipe: Any) -> Any:
    """Raises EOFError if the other side has gone."""
    prefix = pipe.read(PREFIX.size)
    if len(prefix) < PREFIX.size:
        raise EOFError
    header_bytes, payload_bytes = PREFIX.unpack(prefix)
    header = pipe.read(header_bytes)
    payload = np.empty(payload_bytes, np.uint8)
    if len(header) < header_bytes or pipe.readinto(payload) < payload_bytes:
        raise EOFError
    offset = 0

    def revive(fields: dict[str, Any]) -> object:
        nonlocal offset
        if "$number" in fields:
            return float(fields["$number"])
        if "$array" not in fields:
            return fields
        name, shape = fields["$array"]
        array: np.ndarray = np.ndarray(shape, DTYPES[name], payload, offset)
        offset += array.nbytes + -array.nbytes % ALIGNMENT
        return array

    return json.loads(header, object_hook=revive)
