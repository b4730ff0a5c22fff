"""A model in forms that other programs can apply: SQL, and a rating table."""
