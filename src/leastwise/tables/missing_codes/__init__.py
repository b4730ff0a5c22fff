"""Numbers that stand for missing, such as -999: usual codes that stand apart from their column."""

from leastwise.tables.missing_codes.new_rows import TrainedCodes
from leastwise.tables.missing_codes.rules import code_of
from leastwise.tables.missing_codes.training import find_missing_codes, repeated_far_values

__all__ = ["TrainedCodes", "code_of", "find_missing_codes", "repeated_far_values"]
