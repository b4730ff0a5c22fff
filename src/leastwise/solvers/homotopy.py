"""Exact lasso paths by homotopy, for several small problems in step. It needs no compiler.

Between two events, at which a term enters or leaves, the slopes are straight lines in λ. So are the
correlations, cross - C @ slopes, which equal λ · sign for the active terms. A tableau gives each
term's free quantity (the slope if it is active, and else the correlation) as

    constant + λ · (tableau @ signs)

and an event is one pivot of it. All problems pivot at once, so that they share NumPy's overhead.
"""

import numpy as np

from leastwise.arrays import Floats, Ints

# A term that the active ones explain to within this share of its variance cannot enter.
_LEAST_PIVOT = 1e-11
_EVENTS_PER_TERM = 6


def homotopy_slopes(grams: Floats, crosses: Floats, strengths: Floats) -> Floats:
    """From problems × terms × terms, problems × terms and falling λ, to problems × λ × terms.

    Term 0 must be the intercept's empty place. Round-off can mislead it, so check the answer.
    """
    count, width = crosses.shape
    problems, floors = np.arange(count), _LEAST_PIVOT * grams.diagonal(0, 1, 2)
    table = np.concatenate([-grams, crosses[:, :, None]], axis=2)
    tableau, constants = table[:, :, :width], table[:, :, width]
    pivots = tableau.diagonal(0, 1, 2)
    # A problem that has finished goes on pivoting on term 0, which changes nothing else.
    tableau[:, 0, 0] = -1
    signs = np.zeros((count, width))
    ends, segments = [], []
    for _ in range(_EVENTS_PER_TERM * width):
        rates, is_active = (tableau @ signs[:, :, None])[:, :, 0], signs != 0
        segments.append(np.array([constants, rates]) * is_active)
        # An event lies ahead for each term that would be on the wrong side of its bound at λ = 0.
        sides = np.where(is_active, -signs, np.sign(constants))
        excesses, speeds = sides * constants, ~is_active - sides * rates
        is_ahead = (np.minimum(excesses, speeds) > 0) & (is_active | (-pivots > floors))
        events = excesses / np.where(is_ahead, speeds, np.inf)
        terms = events.argmax(axis=1)
        ends.append(events[problems, terms])
        terms *= ends[-1] > strengths[-1]
        if not terms.any():
            break
        signs[problems, terms] += sides[problems, terms]
        _pivot(table, problems, terms)
    falling_ends = np.minimum.accumulate(np.array(ends), axis=0)
    segment = (falling_ends[:-1, :, None] > strengths).sum(axis=0)
    lines = np.array(segments)[segment, :, problems[:, None]]
    slopes: Floats = lines[:, :, 0] + strengths[:, None] * lines[:, :, 1]
    return slopes


def _pivot(table: Floats, problems: Ints, terms: Ints) -> None:
    """Swap one term's slope and correlation between the free and the fixed, in each problem."""
    pivot = table[problems, terms, terms, None]
    row, column = table[problems, terms] / pivot, table[problems, :, terms]
    table -= column[:, :, None] * row[:, None, :]
    table[problems, terms] = -row
    table[problems, :, terms] = column / pivot
    table[problems, terms, terms] = 1 / pivot[:, 0]
