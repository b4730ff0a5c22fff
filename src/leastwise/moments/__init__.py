"""The mergeable summaries that stand in for rows."""

from leastwise.moments.cross_products import Moments, measure_blocks, measure_rows
from leastwise.moments.spreads import Spreads, spread_blocks

__all__ = ["Moments", "Spreads", "measure_blocks", "measure_rows", "spread_blocks"]
