"""The one Node process that does the work."""

import atexit
import errno
import io
import os
import re
import shutil
import subprocess
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from . import _frames
from ._errors import RefineryError

HERE = Path(__file__).resolve().parent
# In a clone, the build lies beside python/.
DIST = HERE / "dist" if (HERE / "dist").is_dir() else HERE.parents[1] / "dist"
OLDEST_NODE = (20, 19)

Result = TypeVar("Result")


@cache
def find_node() -> str:
    way = (
        "Install it from https://nodejs.org, or with `conda install -c conda-forge nodejs`."
        " REFINERY_NODE names one that is not on your PATH."
    )
    path = shutil.which(os.environ.get("REFINERY_NODE", "node"))
    if path is None:
        raise RefineryError(f"hlo_refinery needs Node 20.19 or newer, and found none. {way}")
    said = subprocess.run([path, "--version"], capture_output=True, text=True).stdout.strip()
    if tuple(map(int, re.findall(r"\d+", said))) < OLDEST_NODE:
        raise RefineryError(f"hlo_refinery needs Node 20.19 or newer, and {path} is {said}. {way}")
    return path


class Node:
    def __init__(self) -> None:
        # In a session of its own, so that Ctrl+C in a terminal reaches only Python.
        self.process = subprocess.Popen(
            [find_node(), DIST / "cli" / "host.js"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        self.requests = cast(io.FileIO, self.process.stdin)
        self.answers = io.BufferedReader(cast(io.FileIO, self.process.stdout))
        # The models that it holds, and those of them that Python has let go of.
        self.models: set[int] = set()
        self.unwanted: list[int] = []

    def call(self, name: str, /, **args: object) -> Any:
        """Leaves out the arguments that are None."""
        given = {key: value for key, value in args.items() if value is not None}
        frame = _frames.encode({"call": name, "args": given})
        try:
            _frames.write(self.requests, frame)
            answer = _frames.read(self.answers)
        except (EOFError, BrokenPipeError):
            self.stop()
            raise RefineryError(
                f"Node ended with status {self.process.returncode}, as it does when memory runs"
                " out. Choose smaller sizes. The next call starts it again."
            ) from None
        except BaseException:
            # Ctrl+C, most often. Nothing gentler stops a running kernel.
            self.stop()
            raise
        fault = answer.get("fault")
        if fault is None:
            return answer.get("value")
        if "path" in fault and (number := getattr(errno, fault.get("code", ""), None)):
            raise OSError(number, os.strerror(number), fault["path"])
        if fault["problems"] is None:
            raise RuntimeError(fault["message"])
        raise RefineryError(fault["message"], fault["problems"])

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.requests.close()
        self.answers.close()


_node: Node | None = None
_lock = threading.RLock()


def using_node(work: Callable[[Node], Result]) -> Result:
    """Calls take turns. A process that has ended is started again."""
    global _node
    with _lock:
        if _node is None or _node.process.poll() is not None:
            _node = Node()
        if _node.unwanted:
            unwanted, _node.unwanted = _node.unwanted, []
            _node.models.difference_update(unwanted)
            _node.call("release", models=unwanted)
        return work(_node)


def release(model: int) -> None:
    """Runs when a model is collected, which may be in the middle of a call."""
    if _node is not None:
        _node.unwanted.append(model)


@atexit.register
def _stop() -> None:
    if _node is not None:
        _node.stop()


def _forget() -> None:
    """A forked child starts a process of its own."""
    global _node, _lock
    _node, _lock = None, threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
