"""Fitting a dataset's training sets: the passes over rows that feed the solvers."""
