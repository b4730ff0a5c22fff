"""A remedy is a change of options: each one's whole new value, or None to leave it out."""

import shlex
from collections.abc import Mapping
from typing import Any

Remedy = Mapping[str, Any]
# The switches that are on until a flag turns them off.
_OFF = {name: f"no_{name}" for name in ("standardize", "intercept", "refit")}


def as_flags(remedy: Remedy) -> str:
    """As it is typed on the command line."""
    words = [word for name, value in remedy.items() for word in arguments(name, value)]
    gone = [_flag(_OFF.get(name, name)) for name, value in remedy.items() if value is None]
    parts = [shlex.join(words), f"without {' and '.join(gone)}" if gone else ""]
    return ", ".join(filter(None, parts))


def as_keywords(remedy: Remedy) -> str:
    """As it is typed in a call of `fit`."""
    return ", ".join(f"{name}={plain_value(value)!r}" for name, value in remedy.items())


def plain_value(value: Any) -> Any:
    """With lists for tuples, and no needless decimal point."""
    if isinstance(value, tuple | list):
        return [plain_value(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() and value < 1e9 else value


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def arguments(name: str, value: Any) -> list[str]:
    """The words that give an option its value."""
    if value is None:
        return []
    if isinstance(value, bool):
        return [_flag(name if value else f"no_{name}")]
    if isinstance(value, Mapping):
        value = [f"{column}={level}" for column, level in value.items()]
    values = plain_value(value if isinstance(value, tuple | list) else [value])
    texts = [str(each) for each in values]
    if any(text.startswith("-") for text in texts):
        # On its own such a word would be read as an option.
        return [f"{_flag(name)}={text}" for text in texts]
    return [_flag(name), *texts] if texts else []
