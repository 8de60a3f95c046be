from dataclasses import dataclass
from typing import Any

import numpy as np

from ._errors import FitError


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

    def __repr__(self) -> str:
        lines = [f"{name} = {value} ± {self.errors[name]}" for name, value in self.values.items()]
        if self.chi2 is None:
            return "\n".join([*lines, f"minimum = {self.minimum:.6g}"])
        return "\n".join([*lines, f"χ² = {self.chi2:.6g}, with {self.dof} degrees of freedom"])


def fit_of(answer: dict[str, Any]) -> Fit:
    values = {own["name"]: own["value"] for own in answer["parameters"]}
    if not answer["converged"]:
        raise FitError("\n".join(answer["doubts"]), values)
    return Fit(
        values=values,
        errors={own["name"]: own["error"] for own in answer["parameters"]},
        correlations=np.array(answer["correlations"]),
        **{key: answer[key] for key in ("labels", "chi2", "dof", "minimum", "curve")},
    )
