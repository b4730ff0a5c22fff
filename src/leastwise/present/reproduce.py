"""The command and the Python call that repeat a fit."""

import shlex
from typing import Any

from leastwise.fitting import Outcome
from leastwise.remedy import arguments, plain_value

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
        words += arguments(name, _path(value) if name == "test" else value)
    return shlex.join(words)


def python_call(outcome: Outcome) -> str:
    given = outcome.given.given()
    parts = [_IN_MEMORY.get(outcome.source) or repr(_path(outcome.source))]
    if (target := given.pop("target", None)) is not None:
        parts.append("y" if _is_variable("target", target) else repr(target))
    for name, value in given.items():
        parts.append(f"{name}={name if _is_variable(name, value) else repr(plain_value(value))}")
    inside = ", ".join(parts)
    if len(inside) > 70:
        inside = "".join(f"\n    {part}," for part in parts) + "\n"
    return f"import leastwise as lw\n\nresult = lw.fit({inside})"


def _is_variable(name: str, value: Any) -> bool:
    """An outcome keeps only the label of an array or a table that was given as an option."""
    return (
        value in _IN_MEMORY
        if name == "test"
        else value == f"({name})" or (name == "cluster" and "(second_cluster)" in value)
    )


def _path(source: str) -> str:
    if source in (_PIPED, "-"):
        return "-"
    return f"./{source}" if source.startswith("-") else source
