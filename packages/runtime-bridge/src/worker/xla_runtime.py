"""XLA, by way of JAX."""

from __future__ import annotations

import dataclasses
import importlib
import logging
import logging.handlers
import math
import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import kernels
import numpy as np
from arrays import Host, numpy_dtype
from channel import Json
from jax.extend import backend, mlir
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxlib.mlir.dialects import stablehlo

OLDEST_JAX = (0, 10, 2)
AXIS = "devices"
# How long the other processes of a group may stay silent before this one gives up.
HEARTBEAT_SECONDS = 30


def start(settings: Json) -> Xla:
    if jax.__version_info__ < OLDEST_JAX:
        oldest = ".".join(map(str, OLDEST_JAX))
        raise RuntimeError(f"JAX {jax.__version__} is too old: the worker needs {oldest} or newer")
    # Without this JAX turns f64 into f32 and says nothing.
    jax.config.update("jax_enable_x64", True)
    # JAX would otherwise take 75% of a shared GPU at once, and never use the rest.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if "XLA_PYTHON_CLIENT_MEM_FRACTION" not in os.environ:
        os.environ.setdefault("XLA_CLIENT_MEM_FRACTION", "0.95")
    if settings["cpuDevices"]:
        jax.config.update("jax_num_cpu_devices", settings["cpuDevices"])
    if settings["processes"] > 1:
        join_group(settings)
    runtime = Xla()
    # After the backends, so that XLA checks each handler at once.
    for plugin in settings["plugins"]:
        kernels.register(plugin)
    return runtime


def join_group(settings: Json) -> None:
    address = settings["coordinator"]
    if address.startswith(("127.", "localhost:")):
        # JAX has no setting for this, and gloo would listen on the host's public address.
        from jaxlib import _jax

        gloo = partial(_jax.make_gloo_tcp_collectives, hostname="127.0.0.1")
        setattr(_jax, "make_gloo_tcp_collectives", gloo)  # noqa: B010
    jax.distributed.initialize(
        address,
        settings["processes"],
        settings["process"],
        coordinator_bind_address=address,
        cluster_detection_method="deactivate",
        heartbeat_timeout_seconds=HEARTBEAT_SECONDS,
    )


def open_backends() -> tuple[dict[str, Any], list[str]]:
    """The backends by platform, and what JAX had to say, such as that it cannot use a GPU."""
    log = logging.handlers.BufferingHandler(capacity=100)
    log.setLevel(logging.WARNING)
    logging.getLogger("jax._src.xla_bridge").addHandler(log)
    warnings = []
    try:
        backends = backend.backends()
    except RuntimeError as error:
        warnings.append(f"Only the CPU is in use: {error}")
        jax.config.update("jax_platforms", "cpu")
        backends = backend.backends()
    return backends, [with_cause(record) for record in log.buffer] + warnings


def with_cause(record: logging.LogRecord) -> str:
    """JAX's message names only the plugin that failed. Why it did is in the exception."""
    causes = [record.getMessage()]
    error = record.exc_info[1] if record.exc_info else None
    while error:
        causes.append(str(error).strip())
        error = error.__cause__
    return ": ".join(causes)


def cuda_version() -> int | None:
    """That of the libraries in use. JAX has no public way to ask."""
    versions = getattr(importlib.import_module("jax._src.lib"), "cuda_versions", None)
    return int(versions.cuda_runtime_get_version()) if versions else None


class Xla:
    def __init__(self) -> None:
        backends, self._warnings = open_backends()
        self._devices = {
            f"{platform}:{index}": device
            for platform in sorted(backends, key=lambda name: name == "cpu")
            for index, device in enumerate(backends[platform].devices())
        }

    def describe(self) -> Json:
        cuda = cuda_version() if "cuda:0" in self._devices else None
        devices = []
        for name, device in self._devices.items():
            stats = self._local_twin(device).memory_stats() or {}
            devices.append(
                {
                    "id": name,
                    "platform": platform_of(name),
                    "name": device.device_kind,
                    "memoryBytes": stats.get("bytes_limit"),
                    "process": device.process_index,
                    **({"cudaVersion": cuda} if cuda and platform_of(name) == "cuda" else {}),
                }
            )
        return {"version": f"JAX {jax.__version__}", "devices": devices, "warnings": self._warnings}

    def compile(self, text: bytes, request: Json) -> XlaProgram:
        mesh = self._mesh(request["devices"])
        axes = request["sharding"]
        inputs = [split(mesh, axis) for axis in axes["arguments"]]
        outputs = [split(mesh, axis) for axis in axes["results"]]
        arguments, results = (
            [jax.ShapeDtypeStruct(x["shape"], numpy_dtype(x["dtype"])) for x in request[side]]
            for side in ("arguments", "results")
        )
        # Inside an export, the module gets JAX's checks of each argument, its set-up of LAPACK
        # and its partitioner. Compiled directly, a mistake in any of these is a crash.
        stub = jax.jit(lambda *_: [jnp.zeros(x.shape, x.dtype) for x in results], keep_unused=True)
        shell = jax.export.export(stub, platforms=[platform_of(request["devices"][0])])(*arguments)
        module = mlir.serialize_portable_artifact(text, stablehlo.get_current_version())
        call = dataclasses.replace(shell, mlir_module_serialized=module).call
        function = jax.jit(call, in_shardings=tuple(inputs), out_shardings=outputs)
        # A GPU otherwise sums with atomics, and picks its kernels by timing them.
        options: Json = {"xla_gpu_deterministic_ops": True} if request["deterministic"] else {}
        with jax.default_device(mesh.local_devices[0]):
            return XlaProgram(function.lower(*arguments).compile(options), inputs)

    def build(self, text: bytes, request: Json) -> tuple[str, bytes]:
        raise NotImplementedError("XLA compiles only for a device that is here")

    def upload(self, value: Host, device: str) -> Any:
        return place(value, split(self._mesh([device]), None))

    def download(self, buffer: Any) -> Host:
        return to_host(buffer)

    def _mesh(self, names: Sequence[str]) -> Mesh:
        devices = [self._devices[name] for name in names]
        if len(devices) == 1:
            # Each process of a group then makes the same run, and so holds the same buffers.
            devices = [self._local_twin(devices[0])]
        return Mesh(np.array(devices), (AXIS,))

    @staticmethod
    def _local_twin(device: Any) -> Any:
        local = device.client.local_devices()
        siblings = [d for d in device.client.devices() if d.process_index == device.process_index]
        return local[siblings.index(device) % len(local)]


class XlaProgram:
    def __init__(self, compiled: jax.stages.Compiled, inputs: Sequence[NamedSharding]) -> None:
        self._compiled = compiled
        self._inputs = inputs

    def place(self, index: int, value: Any) -> Any:
        sharding = self._inputs[index]
        # The call itself moves a small array several times faster than `device_put` does.
        if isinstance(value, np.ndarray) and value.size < 4096 and sharding.is_fully_addressable:
            return value
        return place(value, sharding)

    def run(self, arguments: Sequence[Any]) -> Sequence[Any]:
        return [result.block_until_ready() for result in self._compiled(*arguments)]

    def insight(self) -> Json:
        memory = self._compiled.memory_analysis()
        cost = self._compiled.cost_analysis() or {}
        return {
            "argumentBytes": getattr(memory, "argument_size_in_bytes", None),
            "resultBytes": getattr(memory, "output_size_in_bytes", None),
            "temporaryBytes": getattr(memory, "temp_size_in_bytes", None),
            "flops": known(cost.get("flops")),
            "bytesAccessed": known(cost.get("bytes accessed")),
        }

    def artifact(self) -> tuple[str, bytes]:
        return "optimized.hlo", (self._compiled.as_text() or "").encode()


def known(figure: float | None) -> float | None:
    """XLA gives a negative cost for what it cannot count, such as a LAPACK call."""
    return figure if figure is not None and 0 <= figure < math.inf else None


def platform_of(device: str) -> str:
    return device.partition(":")[0]


def split(mesh: Mesh, axis: int | None) -> NamedSharding:
    spec = PartitionSpec() if axis is None else PartitionSpec(*[None] * axis, AXIS)
    return NamedSharding(mesh, spec)


def place(value: Any, sharding: NamedSharding) -> Any:
    if isinstance(value, jax.Array):
        if value.sharding == sharding:
            return value
        if not (value.is_fully_addressable and sharding.is_fully_addressable):
            value = to_host(value)
    if sharding.is_fully_addressable:
        return jax.device_put(value, sharding).block_until_ready()
    return jax.make_array_from_callback(value.shape, sharding, value.__getitem__)


def whole(value: Any) -> Any:
    return value


def to_host(value: Any) -> Host:
    if isinstance(value, jax.Array) and not (
        value.is_fully_addressable or value.is_fully_replicated
    ):
        value = jax.jit(whole, out_shardings=split(value.sharding.mesh, None))(value)  # type: ignore[attr-defined]
    return np.asarray(value)
