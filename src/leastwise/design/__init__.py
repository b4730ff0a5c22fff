"""Columns become terms, rows get blocks, and what is learned from rows is an immutable value."""
