"""Loss × penalty × solver, on moments or plain arrays.

Weights are rows of (intercept, *terms), one row for each strength, strongest first.
"""
