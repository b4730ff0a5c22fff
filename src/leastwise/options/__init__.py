"""The one validated set of options that every interface shares."""

from leastwise.options.fields import OPTIONS, READING, Option, Options, flag
from leastwise.options.parsing import make_options, make_read_settings
from leastwise.options.rules import NOT_FLEXIBLE, check_combination, unlike_flexible

__all__ = [
    "NOT_FLEXIBLE",
    "OPTIONS",
    "READING",
    "Option",
    "Options",
    "check_combination",
    "flag",
    "make_options",
    "make_read_settings",
    "unlike_flexible",
]
