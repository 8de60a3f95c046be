"""From the arguments of a call to arrays by name."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Inputs = dict[str, Any]


def named(
    ports: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any], dtypes: Mapping[str, Any]
) -> Inputs:
    """A position counts the function's own parameters, so one may hold a whole pytree."""
    pairs: list[tuple[str, Any]] = []
    for value in args:
        if len(pairs) >= len(ports):
            raise TypeError(f"The model takes {len(ports)} arrays: {', '.join(ports)}.")
        port = ports[len(pairs)]
        root = port.split("[")[0].split(".")[0]
        pairs += parts(ports, root, value) if root != port and is_tree(value) else [(port, value)]
    for name, value in kwargs.items():
        pairs += parts(ports, name, value)
    inputs = {name: as_array(name, value, dtypes.get(name)) for name, value in pairs}
    if len(inputs) < len(pairs):
        names = [name for name, _ in pairs]
        raise TypeError(f"{max(names, key=names.count)} is given twice.")
    return inputs


def is_tree(value: Any) -> bool:
    return isinstance(value, Mapping | tuple | list) or dataclasses.is_dataclass(value)


def parts(ports: Sequence[str], name: str, value: Any) -> list[tuple[str, Any]]:
    """The arrays of a pytree, under their paths as JAX spells them."""
    if isinstance(value, Mapping):
        children = [(f"[{key!r}]", value[key]) for key in sorted(value)]
    elif hasattr(value, "_fields"):
        children = [(f".{key}", getattr(value, key)) for key in value._fields]
    elif dataclasses.is_dataclass(value):
        children = [(f".{f.name}", getattr(value, f.name)) for f in dataclasses.fields(value)]
    # Only the model can tell a list of arrays from one array.
    elif isinstance(value, list | tuple) and any(p.startswith(f"{name}[0]") for p in ports):
        children = [(f"[{i}]", item) for i, item in enumerate(value)]
    else:
        return [] if value is None else [(name, value)]
    return [pair for step, child in children for pair in parts(ports, name + step, child)]


def as_array(name: str, value: Any, dtype: Any = None) -> Any:
    # A Python number has no width of its own, so it takes the argument's where it fits.
    if dtype is not None and type(value) in (int, float):
        with np.errstate(all="ignore"):
            typed = np.asarray(value).astype(dtype)
        if typed == value or (dtype.kind in "fc" and np.isfinite(typed) and typed != 0):
            return typed
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise TypeError(f"{name} has masked values. Choose what they are, with its filled().")
    # A PyTorch tensor.
    if hasattr(value, "detach"):
        value = value.detach().cpu()
    return np.asarray(value)
