"""The command and the Python call that repeat a fit."""

import shlex
from collections.abc import Mapping
from typing import Any

from leastwise.fitting import Outcome
from leastwise.options import OPTIONS, flag

# What the readers call data that has no path, and the variable that stands for it in a call.
_IN_MEMORY = {"the table": "table", "the array": "X"}
_PIPED = "standard input"


def shell_command(outcome: Outcome) -> str | None:
    """None if the fit used data that only Python had."""
    given = outcome.given.given()
    if outcome.source in _IN_MEMORY or any(_is_variable(*option) for option in given.items()):
        return None
    words = ["leastwise", "fit", _path(outcome.source)]
    for name, value in given.items():
        words += _arguments(name, _path(value) if name == "test" else value)
    return shlex.join(words)


def python_call(outcome: Outcome) -> str:
    given = outcome.given.given()
    arguments = [_IN_MEMORY.get(outcome.source) or repr(_path(outcome.source))]
    if (target := given.pop("target", None)) is not None:
        arguments.append("y" if _is_variable("target", target) else repr(target))
    for name, value in given.items():
        arguments.append(f"{name}={name if _is_variable(name, value) else repr(_plain(value))}")
    inside = ", ".join(arguments)
    if len(inside) > 70:
        inside = "".join(f"\n    {argument}," for argument in arguments) + "\n"
    return f"import leastwise as lw\n\nresult = lw.fit({inside})"


def _is_variable(name: str, value: Any) -> bool:
    """An outcome keeps only the label of an array or a table that was given as an option."""
    return value in _IN_MEMORY if name == "test" else value == f"({name})"


def _path(source: str) -> str:
    if source in (_PIPED, "-"):
        return "-"
    return f"./{source}" if source.startswith("-") else source


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() and value < 1e9 else value


def _arguments(name: str, value: Any) -> list[str]:
    if OPTIONS[name].kind == "switch":
        return [flag(name)]
    if isinstance(value, Mapping):
        value = tuple(f"{column}={level}" for column, level in value.items())
    texts = [str(each) for each in _plain(value if isinstance(value, tuple) else (value,))]
    if any(text.startswith("-") for text in texts):
        # On its own such a word would be read as an option.
        return [f"{flag(name)}={text}" for text in texts]
    return [flag(name), *texts] if texts else []
