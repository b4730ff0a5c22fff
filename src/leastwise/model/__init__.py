"""The fitted model: what predicts, and what is saved."""

from leastwise.model.model import PredictingModel

__all__ = ["PredictingModel"]
