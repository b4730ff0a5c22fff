"""How a saved model does on new rows."""

from leastwise.monitoring.checkup import Checkup, check_up

__all__ = ["Checkup", "check_up"]
