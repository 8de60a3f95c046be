"""Answers the bridge's requests, one at a time. The bridge has already checked them."""

from __future__ import annotations

import importlib
import re
from collections.abc import Sequence
from time import perf_counter

import arrays
import numpy as np
from channel import Channel, Json
from runtime import Buffer, Program, Runtime

Answer = tuple[Json, Sequence[memoryview]]

OUT_OF_MEMORY = re.compile(r"RESOURCE_EXHAUSTED|out of memory|bad_alloc", re.IGNORECASE)


class Session:
    def __init__(self, settings: Json, channel: Channel) -> None:
        module = importlib.import_module(f"{settings['runtime']}_runtime")
        self._runtime: Runtime = module.start(settings)
        self._channel = channel
        # Every process of a group computes, but only the first sends data back.
        self._leads = settings["process"] == 0
        self._programs: dict[str, Program] = {}
        self._buffers: dict[str, Buffer] = {}
        self._used: set[str] = set()

    def serve(self) -> None:
        self._channel.send({"result": self._runtime.describe()})
        while True:
            self._answer(self._channel.receive())

    def _answer(self, request: Json) -> None:
        for name in request["forget"]:
            self._programs.pop(name, None)
            self._buffers.pop(name, None)
        try:
            result, payload = getattr(self, f"on_{request['op']}")(request)
        except EOFError:
            raise
        except Exception as error:
            if not self._devices_answer():
                cause = str(error).strip().partition("\n")[0].rstrip(".")
                code, error = "crashed", RuntimeError(f"The device failed: {cause}.")
            elif isinstance(error, MemoryError) or OUT_OF_MEMORY.search(str(error)):
                code = "out-of-memory"
            else:
                code = "compile-failed" if request["op"] in ("compile", "build") else "run-failed"
            self._channel.fail(code, error)
        else:
            self._channel.send({"result": result}, payload if self._leads else ())

    def _devices_answer(self) -> bool:
        """After a fault such as an illegal address, CUDA fails every call of the process."""
        try:
            for device in self._used:
                self._runtime.download(self._runtime.upload(np.zeros(1, np.float32), device))
        except Exception:
            return False
        return True

    def on_forget(self, _request: Json) -> Answer:
        return {}, ()

    def on_compile(self, request: Json) -> Answer:
        text = self._channel.read(self._channel.unread)
        self._used.update(request["devices"])
        start = perf_counter()
        program = self._runtime.compile(text, request)
        result = {"compileMs": since(start), "insight": program.insight()}
        self._programs[request["executable"]] = program
        return result, ()

    def on_build(self, request: Json) -> Answer:
        name, data = self._runtime.build(self._channel.read(self._channel.unread), request)
        return {"name": name}, [memoryview(data)]

    def on_run(self, request: Json) -> Answer:
        program = self._programs[request["executable"]]
        given = [
            self._buffers[entry["buffer"]]
            if "buffer" in entry
            else arrays.receive(self._channel, entry)
            for entry in request["inputs"]
        ]
        start = perf_counter()
        arguments = [program.place(index, value) for index, value in enumerate(given)]
        transfer_ms = since(start)
        for entry, placed in zip(request["inputs"], arguments, strict=True):
            if "buffer" in entry:
                # It stays where it was last needed, so that the next run moves nothing.
                self._buffers[entry["buffer"]] = placed

        runs_ms = []
        for _ in range(request["repeat"]):
            results: Sequence[Buffer] = ()
            start = perf_counter()
            results = program.run(arguments)
            runs_ms.append(since(start))

        start = perf_counter()
        self._buffers.update(zip(request["keep"], results, strict=False))
        payload = [self._bytes_of(result) for result in results] if request["send"] else []
        return {"runsMs": runs_ms, "transferMs": transfer_ms + since(start)}, payload

    def on_upload(self, request: Json) -> Answer:
        value = arrays.receive(self._channel, request)
        self._used.add(request["device"])
        self._buffers[request["buffer"]] = self._runtime.upload(value, request["device"])
        return {}, ()

    def on_read(self, request: Json) -> Answer:
        return {}, [self._bytes_of(self._buffers[request["buffer"]])]

    def on_artifact(self, request: Json) -> Answer:
        name, data = self._programs[request["executable"]].artifact()
        return {"name": name}, [memoryview(data)]

    def _bytes_of(self, buffer: Buffer) -> memoryview:
        return arrays.row_major_bytes(self._runtime.download(buffer))


def since(start: float) -> float:
    return (perf_counter() - start) * 1000
