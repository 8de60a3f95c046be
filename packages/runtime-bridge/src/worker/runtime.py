"""What a session needs of a native runtime."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

from arrays import Host
from channel import Json

# A tensor in a runtime's own form.
Buffer = Any


class Program(Protocol):
    def place(self, index: int, value: Host | Buffer) -> Buffer:
        """The value where argument `index` has to be. Returns once it is there."""

    def run(self, arguments: Sequence[Buffer]) -> Sequence[Buffer]:
        """Returns once the results are computed."""

    def insight(self) -> Json: ...

    def artifact(self) -> tuple[str, bytes]: ...


class Runtime(Protocol):
    def describe(self) -> Json: ...

    def compile(self, text: bytes, request: Json) -> Program: ...

    def build(self, text: bytes, request: Json) -> tuple[str, bytes]:
        """A file for a device that need not be here, and its name."""

    def upload(self, value: Host, device: str) -> Buffer: ...

    def download(self, buffer: Buffer) -> Host: ...
