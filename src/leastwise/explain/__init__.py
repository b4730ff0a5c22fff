"""Scores, inference and findings."""
