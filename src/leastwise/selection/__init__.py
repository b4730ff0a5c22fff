"""Scoring models on held-out rows, and the choice of λ."""
