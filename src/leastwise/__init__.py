"""From a table to a cross-validated linear model that you can trust and explain."""

from leastwise.api import compare, cross_validate, fit, grid_search
from leastwise.errors import InputError, PredictionWarning
from leastwise.finding import Finding
from leastwise.fitting.any_model import Validation
from leastwise.result import Result
from leastwise.saved import Model, load
from leastwise.version import __version__

__all__ = [
    "Finding",
    "InputError",
    "Model",
    "PredictionWarning",
    "Result",
    "Validation",
    "__version__",
    "compare",
    "cross_validate",
    "fit",
    "grid_search",
    "load",
]
