"""Scores, importance, influence and findings."""
