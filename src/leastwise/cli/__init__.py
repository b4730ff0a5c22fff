"""The command line: a thin shell over the library."""

from leastwise.cli.main import main

__all__ = ["main"]
