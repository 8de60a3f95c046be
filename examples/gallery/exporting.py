"""What the gallery's scripts share. Run any of them to write its module to public/gallery."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
from jax import export

jax.config.update("jax_enable_x64", True)
# Source locations keep each file's name and lose its folder.
jax.config.update("jax_hlo_source_file_canonicalization_regex", r".*[/\\]")
jax.config.update("jax_traceback_in_locations_limit", 1)

GALLERY = Path(__file__).parents[2] / "public" / "gallery"


def save(function: Callable[..., Any], *types: str, constraints: Sequence[str] = ()) -> None:
    """Exports `function` for arguments written as "float64[n, 3]" or "int32"."""
    scope = export.SymbolicScope(constraints)
    arguments = []
    for text in types:
        dtype, _, shape = text.rstrip("]").partition("[")
        arguments.append(jax.ShapeDtypeStruct(export.symbolic_shape(shape, scope=scope), dtype))
    exported = export.export(jax.jit(function), platforms=["cpu"])(*arguments)
    (GALLERY / f"{function.__name__}.mlir").write_text(exported.mlir_module(), newline="\n")
