from collections.abc import Sequence
from typing import Any


class RefineryError(Exception):
    """A fault in a model, its sizes or its inputs.

    Each of `problems` has a `message`, and a `line` and `column` if it has a place in the model.
    """

    def __init__(self, message: str, problems: Sequence[dict[str, Any]] = ()) -> None:
        super().__init__(message)
        self.problems = list(problems)


class FitError(RefineryError):
    """A fit that found no clear minimum. `values` has where it stopped."""

    def __init__(self, message: str, values: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.values = values or {}


class RefineryWarning(UserWarning):
    """Such as an input that was rounded to its argument's type."""
