import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._errors import FitError
from ._inputs import as_array


@dataclass(frozen=True)
class Fit:
    """A clear minimum. `values` and `errors` go by argument, and have its shape."""

    values: dict[str, np.ndarray]
    errors: dict[str, np.ndarray]
    # One for each free element, in the order of `correlations`.
    labels: list[str]
    correlations: np.ndarray
    # For least squares.
    chi2: float | None
    dof: int | None
    # For a likelihood.
    minimum: float | None
    # The fitted result at these values.
    curve: np.ndarray
    # Each argument with its error, to the digits that count.
    _lines: list[str]

    def __repr__(self) -> str:
        if self.chi2 is None:
            return "\n".join([*self._lines, f"minimum = {self.minimum:.6g}"])
        return "\n".join(
            [*self._lines, f"χ² = {self.chi2:.6g}, with {self.dof} degrees of freedom"]
        )


def measurements(observed: Any, sigma: Any) -> dict[str, Any]:
    """The two as the host takes them."""
    given: dict[str, Any] = {}
    if isinstance(observed, str | os.PathLike):
        given["path"] = os.path.abspath(observed)
    elif (columns := _columns(observed)) is not None:
        given["columns"] = columns
    elif observed is not None:
        given["observed"] = as_array("observed", observed)
    if isinstance(sigma, str):
        given["column"] = sigma
    elif sigma is not None:
        given["sigma"] = as_array("sigma", sigma)
    return given


def _columns(table: Any) -> list[tuple[str, np.ndarray]] | None:
    """Those of a mapping, a DataFrame or a structured array. None for a plain array."""
    names = (
        list(table)
        if isinstance(table, Mapping)
        else getattr(table, "columns", getattr(getattr(table, "dtype", None), "names", None))
    )
    if names is None:
        return None
    columns = [(str(name), as_array(str(name), table[name])) for name in names]
    # pandas keeps the times, as often as not, in the index.
    index = getattr(table, "index", None)
    levels = [name for name in getattr(index, "names", ()) if name not in (None, *names)]
    columns += [(str(name), np.asarray(table.index.get_level_values(name))) for name in levels]
    for name, column in columns:
        # A stray word makes text of a column, and leaving out the errors would change the fit.
        if column.dtype.kind in "OUS" and any(map(_is_number, column.flat)):
            raise TypeError(f"The column {name} is partly text. Convert it to numbers, or drop it.")
    return [(name, column) for name, column in columns if column.dtype.kind in "biufc"]


def _is_number(cell: Any) -> bool:
    try:
        return not np.isnan(float(cell))
    except (TypeError, ValueError):
        return False


def fit_of(answer: dict[str, Any]) -> Fit:
    values = {own["name"]: own["value"] for own in answer["parameters"]}
    if not answer["converged"]:
        raise FitError("\n".join(answer["doubts"]), values)
    return Fit(
        values=values,
        errors={own["name"]: own["error"] for own in answer["parameters"]},
        _lines=[
            "{name} = {text}".format(**own)
            if own["text"]
            else "{name} = {value} ± {error}".format(**own)
            for own in answer["parameters"]
        ],
        correlations=np.array(answer["correlations"]),
        **{key: answer[key] for key in ("labels", "chi2", "dof", "minimum", "curve")},
    )
