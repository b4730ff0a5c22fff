"""Sums and products that keep their own round-off, for about 32 digits from float64."""

import numpy as np

from leastwise.arrays import Floats

# A value, and what rounding took from it.
Doubled = tuple[Floats, Floats]


def two_sum(left: Floats, right: Floats) -> Doubled:
    """Knuth's error-free sum."""
    total = left + right
    part = total - left
    return total, (left - (total - part)) + (right - part)


def _halves(values: Floats) -> Doubled:
    scaled = values * (2.0**27 + 1)
    high = scaled - (scaled - values)
    return high, values - high


def two_product(left: Floats, right: Floats) -> Doubled:
    """Dekker's error-free product."""
    product = left * right
    (a, b), (c, d) = _halves(left), _halves(right)
    return product, ((a * c - product) + a * d + b * c) + b * d


def added(left: Doubled, right: Doubled) -> Doubled:
    high, low = two_sum(left[0], right[0])
    return high, low + left[1] + right[1]


def dot(matrix: Floats, vector: Doubled) -> Doubled:
    """vector @ matrix, summed in pairs."""
    high, low = two_product(matrix, vector[0][:, None])
    lost = low.sum(axis=0) + vector[1] @ matrix
    while len(high) > 1:
        half = len(high) // 2
        paired, low = two_sum(high[:half], high[half : 2 * half])
        lost += low.sum(axis=0)
        high = np.concatenate([paired, high[2 * half :]])
    return two_sum(high[0], lost)
