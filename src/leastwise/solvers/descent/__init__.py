"""Full-batch gradient descent from zero coefficients, for those who want to watch it work."""

from leastwise.solvers.descent.on_moments import descend_moments
from leastwise.solvers.descent.on_rows import descend_rows
from leastwise.solvers.descent.schedule import DivergenceError, Schedule

__all__ = ["DivergenceError", "Schedule", "descend_moments", "descend_rows"]
