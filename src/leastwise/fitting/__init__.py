"""The functions that string the layers together."""

from leastwise.fitting.fit import fit
from leastwise.fitting.outcome import Outcome
from leastwise.fitting.session import Session

__all__ = ["Outcome", "Session", "fit"]
