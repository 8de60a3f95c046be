import inspect
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from typing import Any

from ._errors import RefineryError
from ._inputs import as_array
from ._model import Model, load, reading
from ._node import Node
from ._sizes import Sizes, export_sizes, ladders, linear_shapes, opening_sizes, unused_sizes


def _jax() -> Any:
    try:
        import jax
    except ImportError as missing:
        raise RefineryError("This needs JAX. Install it with `pip install jax`.") from missing
    return jax


@contextmanager
def _without_folders() -> Iterator[None]:
    """A module names the file of each op. Its readers need not learn the author's folders."""
    config, name = _jax().config, "jax_hlo_source_file_canonicalization_regex"
    earlier = getattr(config, name)
    config.update(name, r"^.*[/\\](site|dist)-packages[/\\]|^.*[/\\]")
    try:
        yield
    finally:
        config.update(name, earlier)


def _from_torch(module: Any) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """The module as a JAX function with its weights as constants, and as itself."""
    try:
        import torch
        from torchax import extract_jax
    except ImportError as missing:
        raise RefineryError("A PyTorch module needs torchax: `pip install torchax`.") from missing
    if any(part.training for part in module.modules()):
        raise RefineryError("The module is in training mode. Call its eval() first.")
    weights, forward = extract_jax(module)

    @wraps(module.forward)
    def traced(*args: Any, **kwargs: Any) -> Any:
        return forward(weights, args, kwargs)

    def real(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = _jax().tree.map(torch.as_tensor, (args, kwargs))
        with torch.no_grad():
            return module(*args, **kwargs)

    return traced, real


class _Function:
    """An author's function, with example arguments for any sizes."""

    def __init__(self, function: Any, example: Callable[..., Any]) -> None:
        is_torch = hasattr(function, "state_dict") and hasattr(function, "forward")
        self.traced: Callable[..., Any]
        self.traced, real = _from_torch(function) if is_torch else (function, None)
        self.example = example
        self.jitted = _jax().jit(self.traced, keep_unused=True)
        self.real = real or self.jitted

    def arguments(self, sizes: Sizes) -> tuple[Any, ...]:
        """A tuple holds the arguments in order, and a dict holds them by name."""
        jax, given = _jax(), self.example(**sizes)
        if type(given) is not tuple:
            signature = inspect.signature(self.traced)
            is_named = isinstance(given, dict) and set(given) <= set(signature.parameters)
            given = self._in_order(signature, given) if is_named else (given,)
        for path, leaf in jax.tree.leaves_with_path(given):
            dtype = str(getattr(leaf, "dtype", "")).removeprefix("torch.")
            if dtype in ("float64", "complex128") and not jax.config.jax_enable_x64:
                raise RefineryError(
                    f"The example's argument {jax.tree_util.keystr(path)} is {dtype}, but JAX would"
                    ' export it in f32. Call jax.config.update("jax_enable_x64", True) before you'
                    " make the model, or give f32 examples if f32 is meant."
                )
        return tuple(jax.tree.map(self._leaf, given))

    @staticmethod
    def _in_order(signature: inspect.Signature, given: dict[str, Any]) -> tuple[Any, ...]:
        bound = signature.bind(**given)
        if bound.kwargs:
            raise RefineryError(
                f"The example gives {', '.join(bound.kwargs)} but not each argument before it."
                " Give those too, or fix them with functools.partial."
            )
        return bound.args

    @staticmethod
    def _leaf(leaf: Any) -> Any:
        jax = _jax()
        if isinstance(leaf, jax.Array) and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key):
            raise RefineryError("Pass a random key as plain numbers: jax.random.PRNGKey(0).")
        array = as_array("the example", leaf)
        return array.astype(jax.dtypes.canonicalize_dtype(array.dtype))

    def module(self, like: tuple[Any, ...], shapes: Sequence[Any]) -> bytes:
        """Traces at these shapes, and computes nothing."""
        jax = _jax()
        leaves, tree = jax.tree.flatten(like)
        specs = tree.unflatten(
            [jax.ShapeDtypeStruct(s, x.dtype) for s, x in zip(shapes, leaves, strict=True)]
        )
        try:
            return bytes(
                jax.export.export(self.jitted, platforms=["cpu"])(*specs).mlir_module_serialized
            )
        except NotImplementedError:
            # jax.export refuses the callbacks that equinox and its kin use for their checks.
            traced = self.jitted.trace(*specs).lower(lowering_platforms=("cpu",))
            return str(traced.as_text(debug_info=True)).encode()


def _with_placeholders(function: _Function, steps: Mapping[str, Sequence[int]]) -> Model:
    jax = _jax()

    @cache
    def shapes_of(*sizes: int) -> list[tuple[int, ...]]:
        return [
            leaf.shape
            for leaf in jax.tree.leaves(function.arguments(dict(zip(steps, sizes, strict=True))))
        ]

    def shapes_at(sizes: Sizes) -> list[tuple[int, ...]]:
        return shapes_of(*(sizes[name] for name in steps))

    like = function.arguments({name: ladder[0] for name, ladder in steps.items()})
    shapes = linear_shapes(shapes_at, steps)
    if shapes is not None:
        least = [f"{name} >= {ladder[0]}" for name, ladder in steps.items()]
        symbols = jax.export.symbolic_shape(", ".join(steps), constraints=least)
        try:
            symbolic = load(function.module(like, shapes(dict(zip(steps, symbols, strict=True)))))
        except Exception:
            # Libraries refuse symbolic sizes in every way there is. A true fault comes again below.
            if not steps:
                raise
        else:
            return symbolic

    # With a formula for the shapes, no large example is ever made.
    rows = export_sizes(steps)
    fixed = [
        Model(
            reading([(f"export at {row}", function.module(like, (shapes or shapes_at)(row)))]), {}
        )
        for row in rows
    ]

    def recipe(node: Node, into: int) -> Any:
        exports = [(model._in(node), row) for model, row in zip(fixed, rows, strict=True)]
        return node.call("lift", into=into, exports=exports)

    return Model(recipe, {})


def export(
    function: Any,
    path: str | os.PathLike[str],
    *,
    example: Callable[..., Any],
    dims: Mapping[str, Sequence[int]] | None = None,
    sizes: Mapping[str, int] | None = None,
    formulas: Mapping[str, str] | None = None,
    title: str | None = None,
    authors: Sequence[str] | None = None,
    license: str | None = None,
    citation: str | None = None,
    notes: str | None = None,
    units: Mapping[str, str] | None = None,
    descriptions: Mapping[str, str] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> Model:
    """Writes a JAX function or a PyTorch module as a bundle, checked against the function itself.

    `example` takes a size for each of `dims`, by name, and gives the function's arguments.
    `dims` has each dimension's least and greatest size. The bundle opens on the example at `sizes`,
    with `formulas` in place of some of its arrays, so that they follow a change of size.
    """
    if Path(path).suffix != ".refinery":
        raise RefineryError(f"The name {path} should end in .refinery.")
    own, steps = _Function(function, example), ladders(dims or {})
    with _without_folders():
        model = _with_placeholders(own, steps)
    lost = [name for name in steps if name not in model.dims]
    if lost:
        raise RefineryError(
            f"No array of the example has a size that follows {lost[0]}. Leave it out of dims."
        )

    leaves, names = _jax().tree.leaves, [port.name for port in model.arguments]

    def inputs_of(arguments: tuple[Any, ...]) -> dict[str, Any]:
        return dict(zip(names, leaves(arguments), strict=True))

    def check(arguments: tuple[Any, ...]) -> dict[str, Any]:
        expected = [as_array("a result", leaf) for leaf in leaves(own.real(*arguments))]
        return {"inputs": inputs_of(arguments), "expected": expected}

    axes = [sum(not size.isdigit() for size in p.shape) for p in model.arguments + model.results]
    opening = opening_sizes(steps, sizes or {}, max(axes, default=0))
    checked = unused_sizes(steps)[: 2 if steps else 1]
    about = {
        "title": title or getattr(function, "__name__", type(function).__name__).strip("<>"),
        "authors": [authors] if isinstance(authors, str) else authors and list(authors),
        "license": license,
        "citation": citation,
        "notes": notes,
    }
    failure = model._ask(
        "export",
        path=os.path.abspath(path),
        about={key: value for key, value in about.items() if value is not None},
        unit=units and dict(units),
        describe=descriptions and dict(descriptions),
        checks=[check(own.arguments(each)) for each in checked],
        inputs=inputs_of(own.arguments(opening)),
        formulas=formulas and {name: str(text) for name, text in formulas.items()},
        rtol=rtol,
        atol=atol,
    )
    if failure:
        raise RefineryError(
            f"Nothing is written: at {checked[failure['failed']] or 'the example'}, the export does"
            " not give what the function does.\n"
            + "\n".join(failure["faults"])
            + "\nIf less agreement will do, set rtol and atol."
        )
    return load(path)
