"""Frames on the worker's pipes, as protocol/frames.ts defines them."""

from __future__ import annotations

import json
import struct
from collections.abc import Sequence
from typing import Any, BinaryIO

PREFIX = struct.Struct("<IQ")
MAX_MESSAGE = 2000

Json = dict[str, Any]


class Channel:
    def __init__(self, source: BinaryIO, sink: BinaryIO) -> None:
        self._source = source
        self._sink = sink
        self.unread = 0

    def receive(self) -> Json:
        """The next header. Its payload waits for `read` or `read_into`."""
        header_bytes, payload_bytes = PREFIX.unpack(self.read(PREFIX.size))
        header: Json = json.loads(self.read(header_bytes))
        self.unread = payload_bytes
        return header

    def read(self, count: int) -> bytes:
        data = self._source.read(count)
        self._took(len(data), count)
        return data

    def read_into(self, target: memoryview) -> None:
        self._took(self._source.readinto(target), len(target))  # type: ignore[attr-defined]

    def send(self, header: Json, payload: Sequence[memoryview] = ()) -> None:
        text = json.dumps(header).encode()
        self._sink.write(PREFIX.pack(len(text), sum(map(len, payload))) + text)
        self._sink.writelines(payload)
        self._sink.flush()

    def fail(self, code: str, error: Exception) -> None:
        while self.unread > 0:
            self.read(min(self.unread, 1 << 20))
        # A compiler may quote a whole module.
        message = str(error).strip()[:MAX_MESSAGE] or type(error).__name__
        self.send({"error": {"code": code, "message": message}})

    def _took(self, got: int, wanted: int) -> None:
        if got < wanted:
            raise EOFError
        self.unread -= got
