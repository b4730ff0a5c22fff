"""Models side by side."""

from leastwise.comparing.comparison import Comparison, compare

__all__ = ["Comparison", "compare"]
