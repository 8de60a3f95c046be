"""IREE's runtime. iree_compiler.py makes what it loads."""

from __future__ import annotations

import dataclasses
import math
import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import iree.runtime as rt
import iree_compiler
import numpy as np
from arrays import Host, numpy_dtype
from channel import Json

# IREE's driver for each platform, in order of preference.
DRIVERS = {"cuda": "cuda", "hip": "hip", "metal": "metal", "vulkan": "vulkan", "cpu": "local-task"}


def start(_settings: Json) -> Iree:
    return Iree()


@dataclasses.dataclass(frozen=True)
class Held:
    """IREE's integers have no sign, so the type is kept beside the buffer."""

    config: Any
    view: Any
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


class Iree:
    def __init__(self) -> None:
        self._found: dict[str, Json] = {}
        self._configs: dict[str, Any] = {}
        for platform, driver in DRIVERS.items():
            try:
                listed = rt.get_driver(driver).query_available_devices()
            except (RuntimeError, ValueError):
                # The vendor's library is not installed.
                continue
            self._found |= {f"{platform}:{index}": info for index, info in enumerate(listed)}

    def describe(self) -> Json:
        devices = [
            {
                "id": name,
                "platform": name.partition(":")[0],
                "name": "cpu" if name.startswith("cpu") else info["name"],
                "memoryBytes": None,
                "process": 0,
            }
            for name, info in self._found.items()
        ]
        name = f"IREE {version('iree-base-runtime')}"
        return {"version": name, "devices": devices, "warnings": []}

    def compile(self, text: bytes, request: Json) -> IreeProgram:
        device = request["devices"][0]
        options = {"architecture": self._architecture(device), **request["iree"]}
        vmfb = iree_compiler.compile_module(text, device.partition(":")[0], options)
        return IreeProgram(self._config(device), vmfb, request)

    def build(self, text: bytes, request: Json) -> tuple[str, bytes]:
        platform = request["platform"]
        return f"{platform}.vmfb", iree_compiler.compile_module(text, platform, request["iree"])

    def upload(self, value: Host, device: str) -> Held:
        return upload(self._config(device), value)

    def download(self, buffer: Held) -> Host:
        return download(buffer)

    def _architecture(self, device: str) -> str | None:
        """AMD's code runs only on the chip it was made for. Other drivers translate on loading."""
        if not device.startswith("hip"):
            return None
        facts = rt.get_driver("hip").dump_device_info(self._found[device]["device_id"])
        found = re.search(r"gpu-arch-name: (gfx\w+)", facts)
        return found[1] if found else None

    def _config(self, device: str) -> Any:
        if device not in self._configs:
            driver = rt.get_driver(DRIVERS[device.partition(":")[0]])
            self._configs[device] = rt.Config(device=driver.create_device(self._found[device]))
        return self._configs[device]


class IreeProgram:
    def __init__(self, config: Any, vmfb: bytes, request: Json) -> None:
        self._config = config
        self._vmfb = vmfb
        self._arguments, self._results = request["arguments"], request["results"]
        module = rt.VmModule.copy_buffer(config.vm_instance, vmfb)
        self._context = rt.VmContext(config.vm_instance, [*config.default_vm_modules, module])
        self._main = module.lookup_function("main")

    def place(self, _index: int, value: Host | Held) -> Held:
        if not isinstance(value, Held):
            return upload(self._config, value)
        return value if value.config is self._config else upload(self._config, download(value))

    def run(self, arguments: Sequence[Held]) -> Sequence[Held]:
        inputs, outputs = rt.VmVariantList(len(arguments)), rt.VmVariantList(len(self._results))
        for argument in arguments:
            inputs.push_ref(argument.view)
        self._context.invoke(self._main, inputs, outputs)
        return [
            Held(
                self._config,
                outputs.get_as_object(index, rt.HalBufferView),
                numpy_dtype(result["dtype"]),
                tuple(result["shape"]),
            )
            for index, result in enumerate(self._results)
        ]

    def insight(self) -> Json:
        return {
            "argumentBytes": bytes_of(self._arguments),
            "resultBytes": bytes_of(self._results),
            **dict.fromkeys(("temporaryBytes", "flops", "bytesAccessed")),
        }

    def artifact(self) -> tuple[str, bytes]:
        return "module.vmfb", self._vmfb


def bytes_of(signatures: Sequence[Json]) -> int:
    return sum(math.prod(x["shape"]) * numpy_dtype(x["dtype"]).itemsize for x in signatures)


def upload(config: Any, value: Host) -> Held:
    view = rt.asdevicearray(config.device, value)._buffer_view
    return Held(config, view, value.dtype, value.shape)


def download(held: Held) -> Host:
    if 0 in held.shape:
        return np.empty(held.shape, held.dtype)
    # A copy, because a mapping does not keep its buffer alive.
    host = np.array(rt.DeviceArray(held.config.device, held.view).to_host())
    return host.view(held.dtype).reshape(held.shape)
