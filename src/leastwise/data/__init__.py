"""Which rows and columns a fit uses, for what, and in which fold."""
