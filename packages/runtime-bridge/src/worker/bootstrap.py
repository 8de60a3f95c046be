"""Starts the worker from sources that the bridge has sent, where its files are not to be had."""

import os
import sys
import traceback
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType


class Sent(MetaPathFinder, Loader):
    def __init__(self, sources: "dict[str, str]") -> None:
        self._sources = sources

    def find_spec(self, fullname: str, path: object, target: object = None) -> "ModuleSpec | None":
        return ModuleSpec(fullname, self) if f"{fullname}.py" in self._sources else None

    def exec_module(self, module: ModuleType) -> None:
        name = f"{module.__name__}.py"
        exec(compile(self._sources[name], name, "exec"), vars(module))


def start(sources: "dict[str, str]", greeting: str) -> None:
    try:
        # The folder of the login may hold the user's own jax.py.
        sys.path[:] = filter(None, sys.path)
        sys.meta_path.insert(0, Sent(sources))
        sys.stdout.write(greeting)
        sys.stdout.flush()
        exec(compile(sources["__main__.py"], "__main__.py", "exec"), {})
    except BaseException:
        traceback.print_exc()
    # Python would go back to its prompt, and take our frames for code.
    os._exit(1)
