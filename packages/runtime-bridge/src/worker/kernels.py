"""Makes the user's shared libraries into targets of XLA."""

from __future__ import annotations

import ctypes
from pathlib import Path
from typing import Any

import jax.ffi
from channel import Json

XLA_PLATFORMS = {"cpu": "cpu", "cuda": "CUDA", "rocm": "ROCM"}

# A library must stay loaded for as long as XLA may call into it.
_libraries: list[Any] = []


class PluginError(Exception):
    pass


def register(plugin: Json) -> None:
    symbol: str = plugin.get("symbol") or plugin["target"]
    try:
        (register_tvm if plugin["abi"] == "tvm-ffi" else register_xla)(plugin, symbol)
    except ModuleNotFoundError:
        raise
    except Exception as error:
        library = Path(plugin["library"]).name
        raise PluginError(f"Cannot load the kernel {symbol} from {library}: {error}") from error


def register_xla(plugin: Json, symbol: str) -> None:
    _libraries.extend(ctypes.CDLL(path, ctypes.RTLD_GLOBAL) for path in plugin["needs"])
    _libraries.append(ctypes.CDLL(plugin["library"]))
    handler = jax.ffi.pycapsule(_libraries[-1][symbol])
    jax.ffi.register_ffi_target(plugin["target"], handler, XLA_PLATFORMS[plugin["platform"]])


def register_tvm(plugin: Json, symbol: str) -> None:
    # Installed only for those who have such a kernel.
    import jax_tvm_ffi
    import tvm_ffi

    _libraries.extend(tvm_ffi.load_module(path) for path in [*plugin["needs"], plugin["library"]])
    jax_tvm_ffi.register_ffi_target(
        plugin["target"],
        _libraries[-1].get_function(symbol),
        ["args", "rets", *(f"attrs.{name}" for name in plugin["attributes"])],
        "cpu" if plugin["platform"] == "cpu" else "gpu",
    )
