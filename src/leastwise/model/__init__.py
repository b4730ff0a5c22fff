"""The fitted model: what predicts, and what is saved."""

from leastwise.model.model import Model, load

__all__ = ["Model", "load"]
