import itertools
import operator
import os
import re
import warnings
import weakref
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from . import _frames
from ._errors import RefineryWarning
from ._fit import Fit, fit_of, measurements
from ._inputs import Inputs, named
from ._node import Node, release, using_node
from ._page import frame, page, serve

if TYPE_CHECKING:
    from ._view import View

Names = str | int | Sequence[str | int]
Bounds = Mapping[str, tuple[float | None, float | None]]
# Makes the model under a number, in a process that may be new.
Recipe = Callable[[Node, int], dict[str, Any]]

_numbers = itertools.count()


class Port(NamedTuple):
    """An argument or a result. Its sizes are formulas, such as `3*n`."""

    name: str
    dtype: str
    shape: tuple[str, ...]


def _names(names: Names) -> list[str]:
    return [str(name) for name in ([names] if isinstance(names, str | int) else names)]


def _warn(messages: Sequence[str]) -> None:
    for message in messages:
        warnings.warn(message, RefineryWarning, stacklevel=3)


def _field(name: str) -> str:
    """`result['x']` is `x`."""
    path = re.findall(r"\w+", name)
    return "_".join(path[1:] if path[:1] == ["result"] and not name[7:8].isdigit() else path)


class Model:
    """A model that is called with NumPy arrays, by position or by name. `load` gives one."""

    def __init__(self, recipe: Recipe, settings: Mapping[str, Any]) -> None:
        self._recipe, self._settings, self._number = recipe, dict(settings), next(_numbers)
        weakref.finalize(self, release, self._number)
        facts = using_node(self._make)
        _warn(facts["warnings"])
        self.title: str = facts["title"]
        # From each dimension to its least and greatest size. None is no limit.
        self.dims: dict[str, tuple[int, int | None]] = {
            dim["name"]: (dim["min"], dim["max"]) for dim in facts["dims"]
        }
        self.constraints: list[str] = facts["constraints"]
        self.arguments, self.results = (
            [Port(port["name"], port["dtype"], tuple(port["shape"])) for port in facts[side]]
            for side in ("arguments", "results")
        )
        self._names = [port.name for port in self.arguments]
        self._dtypes = {port.name: _frames.DTYPES.get(port.dtype) for port in self.arguments}
        fields = [_field(port.name) for port in self.results]
        self._tuple: Any = namedtuple("Results", fields, rename=True)  # type: ignore[misc]

    def _make(self, node: Node) -> dict[str, Any]:
        facts = self._recipe(node, self._number)
        node.models.add(self._number)
        return facts

    def _in(self, node: Node) -> int:
        if self._number not in node.models:
            self._make(node)
        return self._number

    def _ask(self, call: str, /, **args: object) -> Any:
        return using_node(
            lambda node: node.call(call, model=self._in(node), **self._settings, **args)
        )

    def _derived(self, call: str, /, **args: object) -> "Model":
        def recipe(node: Node, into: int) -> Any:
            return node.call(call, model=self._in(node), into=into, **args)

        return Model(recipe, self._settings)

    def _inputs(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Inputs:
        return named(self._names, args, kwargs, self._dtypes)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Gives one array, or a named tuple of several. A bundle's own inputs fill in the rest."""
        answer = self._ask("run", inputs=self._inputs(args, kwargs))
        _warn(answer["warnings"])
        results = answer["results"]
        return results[0] if len(results) == 1 else self._tuple(*results)

    def using(
        self,
        engine: str | None = None,
        *,
        device: str | None = None,
        sizes: Mapping[str, int] | None = None,
        seed: int | None = None,
    ) -> "Model":
        """The same model on another engine, at sizes that no array gives, or with a seed."""
        changes = _settings(engine, device, sizes, seed)
        return Model(self._recipe, self._settings | changes)

    def grad(
        self,
        wrt: Names,
        of: str | int | None = None,
        *,
        mode: Literal["grad", "jvp", "vjp"] = "grad",
        author: bool = False,
    ) -> "Model":
        """A model that gives these results and then their derivative, as `refinery grad` does."""
        result = None if of is None else str(of)
        return self._derived("grad", wrt=_names(wrt), of=result, mode=mode, author=author)

    def batch(
        self, args: Names | None = None, dim: str = "b", *, trailing: bool = False
    ) -> "Model":
        """Maps the model over a new axis of some arguments, or of all."""
        chosen = None if args is None else _names(args)
        return self._derived("batch", args=chosen, dim=dim, trailing=trailing)

    def fit(
        self,
        observed: Any = None,
        *,
        free: Names | None = None,
        inputs: Mapping[str, Any] | None = None,
        sigma: Any = None,
        of: str | int | None = None,
        minimize: str | int | None = None,
        bounds: Bounds | None = None,
        max_iterations: int | None = None,
    ) -> Fit:
        """Fits the `free` arguments, starting from `inputs`. Raises FitError unless it is clear.

        `observed` is an array, or a table: a file's path, a DataFrame or a dict of columns.
        """
        limits = {
            name: [float(end) if end is not None and np.isfinite(end) else None for end in ends]
            for name, ends in (bounds or {}).items()
        }
        answer = self._ask(
            "fit",
            inputs=self._inputs((), inputs or {}),
            free=None if free is None else _names(free),
            **measurements(observed, sigma),
            of=None if of is None else str(of),
            minimize=None if minimize is None else str(minimize),
            bounds=limits,
            maxIterations=max_iterations,
        )
        _warn(answer["warnings"])
        return fit_of(answer)

    @cached_property
    def view(self) -> "View":
        """What a notebook shows for the model. It needs anywidget."""
        from ._view import View

        return View(self)

    def open(self, *, browser: bool = True) -> str:
        """Opens the full page on the model, as its view is set if it has one. Gives the link."""
        answer = self.view._amended([]) if "view" in vars(self) else self._ask("bundle")
        return serve(answer["bundle"], browser)

    def to_jax(self) -> Callable[..., Any]:
        """The model as a function for `jax.jit`, `grad` and `vmap`: its written Python, run."""
        written = self._ask("python")
        with TemporaryDirectory() as folder:
            path = Path(folder, "model.py")
            if "arrays" in written:
                path.with_suffix(".constants.npz").write_bytes(written["arrays"])
            scope: dict[str, Any] = {"__name__": "model", "__file__": str(path)}
            exec(compile(written["source"], "<hlo_refinery model>", "exec"), scope)
        main: Callable[..., Any] = scope["main"]
        return main

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        if find_spec("anywidget"):
            return self.view._repr_mimebundle_(**kwargs)
        html = frame(page(self._ask("bundle")["bundle"]))
        return {"text/plain": repr(self), "text/html": html}

    def __repr__(self) -> str:
        def spelled(ports: Sequence[Port]) -> str:
            return ", ".join(f"{p.name}: {p.dtype}[{', '.join(p.shape)}]" for p in ports)

        return f"<Model {self.title}: ({spelled(self.arguments)}) -> ({spelled(self.results)})>"


def _settings(
    engine: str | None, device: str | None, sizes: Mapping[str, int] | None, seed: int | None
) -> dict[str, Any]:
    whole = sizes and {name: operator.index(size) for name, size in sizes.items()}
    given = {"engine": engine, "device": device, "sizes": whole, "seed": seed}
    return {key: value for key, value in given.items() if value is not None}


def reading(files: Sequence[tuple[str, bytes]], entry: str | None = None) -> Recipe:
    contents = [(name, np.frombuffer(data, np.uint8)) for name, data in files]
    return lambda node, into: node.call("read", into=into, files=contents, entry=entry)


def load(
    source: str | os.PathLike[str] | bytes,
    *,
    engine: str | None = None,
    device: str | None = None,
    entry: str | None = None,
) -> Model:
    """Opens a file or a folder that the command opens, or a module's own text or bytes."""
    if isinstance(source, bytes):
        files = [("model", source)]
    elif isinstance(source, str) and "func.func" in source:
        files = [("model", source.encode())]
    elif Path(source).is_dir():
        found = sorted(path for path in Path(source).rglob("[!.]*") if path.is_file())
        files = [(str(path), path.read_bytes()) for path in found] or [(str(source), b"")]
    else:
        files = [(str(source), Path(source).read_bytes())]
    return Model(reading(files, entry), _settings(engine, device, None, None))
