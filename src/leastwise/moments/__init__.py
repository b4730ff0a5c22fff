"""The mergeable summaries that stand in for rows."""

from leastwise.moments.cross_products import Moments, measure_blocks, measure_rows
from leastwise.moments.merging import merge_blocks, merge_either, training_sets
from leastwise.moments.spreads import Spreads, spread_blocks

__all__ = [
    "Moments",
    "Spreads",
    "measure_blocks",
    "measure_rows",
    "merge_blocks",
    "merge_either",
    "spread_blocks",
    "training_sets",
]
