"""Loss × penalty × solver, on cross-products or on rows held in memory. None sees a dataset.

Coefficients are indexed as the stack is, intercept first, with a row for each penalty of a path.
"""
