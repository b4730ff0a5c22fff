"""Folds, grids and the choice of λ."""
