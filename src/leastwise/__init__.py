"""leastwise."""
