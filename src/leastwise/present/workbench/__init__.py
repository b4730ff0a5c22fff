"""The live workbench: a local web page over one table."""

from leastwise.present.workbench.server import serve

__all__ = ["serve"]
