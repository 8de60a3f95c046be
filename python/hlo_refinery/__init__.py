"""Export, call, differentiate and fit StableHLO models."""

from ._errors import FitError, RefineryError, RefineryWarning
from ._export import export
from ._fit import Fit
from ._model import Model, Port, load

__all__ = ["Fit", "FitError", "Model", "Port", "RefineryError", "RefineryWarning", "export", "load"]
