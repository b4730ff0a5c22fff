"""The workbench's control for each option, and messages reworded to name controls, not flags."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from leastwise.errors import joined
from leastwise.losses import LOSSES
from leastwise.losses.links import LOG
from leastwise.options import NOT_FLEXIBLE, OPTIONS, READING, flag
from leastwise.penalties import PENALTIES
from leastwise.remedy import Remedy, plain_value

# By option, the values that it may have, where None is "not set"; or True for any that is set.
Condition = Mapping[str, tuple[Any, ...] | bool]


class Control(NamedTuple):
    label: str
    empty: str = ""  # what leaving it empty means
    needs: tuple[Condition, ...] = ({},)  # it is shown, and counts, while any of these holds
    words: Mapping[str, str] = {}  # for the choices whose names would not do


def _when(**condition: tuple[Any, ...] | bool) -> tuple[Condition, ...]:
    return (condition,)


_PENALISED = _when(penalty=(None, *(name for name in PENALTIES if name != "none")))
_DESCENT = _when(solver=("gd",))
_NEWEY_WEST = _when(errors=("newey-west",), flexible=(None,))
_TWO_CLASSES = _when(loss=(None, "logistic"), trials=(None,))
_LOG_LOSSES = tuple(name for name, loss in LOSSES.items() if loss.link is LOG)
_LOSS_WORDS = {
    "mse": "squared", "mae": "absolute", "huber": "Huber", "poisson": "Poisson",
    "negbin": "negative binomial", "gamma": "Gamma", "tweedie": "Tweedie",
}  # fmt: skip
_PENALTY_WORDS = {"l2": "ridge (L2)", "l1": "lasso (L1)", "elastic": "elastic net"}
_SELECT_WORDS = {"min": "the best λ", "1se": "within 1 SE"}
_ERROR_WORDS = {f"hc{kind}": f"HC{kind}" for kind in range(4)} | {"newey-west": "Newey-West"}

CONTROLS = {
    "target": Control("Predict"),
    "formula": Control("Formula", "log(y) ~ spline(a) + b * c"),
    "flexible": Control("Flexible"),
    "pairs": Control("Pairs at most", "30", _when(flexible=True)),
    "loss": Control("Loss", "automatic", words=_LOSS_WORDS),
    "quantile": Control("Quantile", "0.5", _when(loss=("quantile",))),
    "power": Control("Power", "1.5", _when(loss=("tweedie",))),
    "theta": Control("θ", "estimated", _when(loss=("negbin",))),
    "exposure": Control("Exposure", "none", _when(loss=_LOG_LOSSES)),
    "trials": Control("Trials", "none", _when(loss=("logistic",))),
    "offset": Control("Offset", "none"),
    "positive": Control("Positive class", "", _TWO_CLASSES),
    "threshold": Control("Threshold", "", _TWO_CLASSES),
    "penalty": Control("Penalty", "automatic", words=_PENALTY_WORDS),
    "l1_ratio": Control("Lasso's share", "0.5", _when(penalty=("elastic",))),
    "strength": Control("λ", "", _PENALISED),
    "grid": Control("λ grid", "from; to; steps", _PENALISED),
    "select": Control("Choose", "the best λ", _PENALISED, _SELECT_WORDS),
    "unpenalized": Control("Not penalised", "column; column", _PENALISED),
    "splines": Control("Splines"),
    "standardize": Control("Standardise"),
    "intercept": Control("Intercept"),
    "reference": Control("Reference levels", "column=level; column=level"),
    "where": Control("Row filter", "year >= 2010 and sex == 'F'"),
    "missing": Control("Gaps", "automatic"),
    "weights": Control("Row weights", "none"),
    "weights_are": Control("Weights are", "automatic", _when(weights=True)),
    "errors": Control("Standard errors", "automatic", words=_ERROR_WORDS),
    "lags": Control("Lags", "by the rows", _NEWEY_WEST),
    "cluster": Control("Cluster by", "nothing"),
    "hypothesis": Control("Hypotheses", "a = 0; b = c"),
    "folds": Control("Folds", "5"),
    "holdout": Control("Holdout share", "0.2"),
    "split": Control("Split", "shuffled"),
    "time": Control("Time", "the date", (*_when(split=("time",)), *_NEWEY_WEST)),
    "group": Control("Keep together by", "nothing"),
    "fold_column": Control("Fold column", "none"),
    "seed": Control("Seed", "0"),
    "refit": Control("Refit on all rows"),
    "solver": Control("Solver", "exact", words={"auto": "exact", "gd": "gradient descent"}),
    "learning_rate": Control("Learning rate", "a safe step", _DESCENT),
    "epochs": Control("Epochs", "to converge", _DESCENT),
    "cv_epochs": Control("CV epochs", "as epochs", _DESCENT),
    "sheet": Control("Sheet"),
    "header": Control("Header line", "automatic"),
    "separator": Control("Separator", "automatic"),
    "encoding": Control("Encoding", "automatic"),
    "names": Control("Column names", "name; name"),
    "na": Control("Also missing", "unknown; not known; age=0"),
    "literal": Control("Not missing", "NA; -999"),
    "unreadable": Control("Stray text", "refuse", words={"gap": "read as gaps"}),
}  # fmt: skip
# The options that the list of columns sets, each with the role that stands for it there.
ROLES = {
    "features": "Use anyway",
    "exclude": "Left out",
    "categorical": "Category",
    "increasing": "Only rising",
    "decreasing": "Only falling",
    "absorb": "Fixed effect",
}
_DOWNLOADS = {
    "--json": "the JSON download",
    "--to sql": "as SQL",
    "--to table": "as a rating table",
}

_BY_FLAG = {flag(name): name for name in (*CONTROLS, *ROLES)}
# What stands in double quotes is the user's own text.
_QUOTED_OR_FLAG = re.compile(r'"[^"]*"|(?<![^\s(])(--to \w+|--[a-z][a-z0-9-]*)')
_VALUE = re.compile(r" (-?\d+(?:\.\d+)?|[a-z0-9-]+)")


class Piece(NamedTuple):
    text: str
    option: str = ""  # whose control the text names
    choice: str = ""  # which of its choices, if it names one


def rules() -> dict[str, Any]:
    """What the page needs, to turn its settings into options."""
    needs = {
        name: [
            {**condition, **({"flexible": (None,)} if name in NOT_FLEXIBLE else {})}
            for condition in control.needs
        ]
        for name, control in CONTROLS.items()
    }
    own = {
        "second_cluster": _when(cluster=True, flexible=(None,)),
        "first_levels": needs["strength"],
    }
    return {"needs": needs | own, "reading": READING}


def naming_controls(message: str) -> Iterator[Piece]:
    """The message in pieces, with "--loss mse" turned into "Loss: squared"."""
    done = 0
    for found in _QUOTED_OR_FLAG.finditer(message):
        typed = found[1]
        if typed not in _BY_FLAG and typed not in _DOWNLOADS:
            continue
        yield Piece(message[done : found.start()])
        done = found.end()
        if typed in _DOWNLOADS:
            yield Piece(_DOWNLOADS[typed])
            continue
        name, after = _BY_FLAG[typed], _VALUE.match(message, done)
        text = _label(name) + ": off" * typed.startswith("--no-")
        text = f"Columns: {text.lower()}" if name in ROLES else text
        choice = after[1] if after and after[1] in OPTIONS[name].choices else ""
        if after and (choice or after[1][-1].isdigit()):
            text, done = _setting(name, after[1]), after.end()
        yield Piece(text, name, choice)
    yield Piece(message[done:])


def names_reading_control(message: str) -> bool:
    return any(piece.option in READING for piece in naming_controls(message))


def settings_text(options: Mapping[str, Any]) -> str:
    """Such as "Flexible · Loss: Poisson"."""
    return " · ".join(_setting(name, value) for name, value in options.items())


def remedy_text(remedy: Remedy) -> str:
    """For the button that applies it."""
    given = {name: value for name, value in remedy.items() if value is not None}
    cleared = [_label(name) for name in remedy if name not in given]
    steps = [f"set {settings_text(given)}"] * bool(given)
    steps += [f"reset {joined(cleared)}"] * bool(cleared)
    text = " and ".join(steps)
    return text[0].upper() + text[1:]


def _label(name: str) -> str:
    """A saved model may name an option that this version has no control for."""
    return CONTROLS[name].label if name in CONTROLS else ROLES.get(name, name)


def _setting(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return _label(name) + ": off" * (not value)
    if isinstance(value, Mapping):
        value = [f"{column}={level}" for column, level in value.items()]
    if isinstance(value, tuple | list):
        label = "Only these columns" if name == "features" else _label(name)
        return f"{label}: {joined([str(each) for each in plain_value(value)])}"
    words = CONTROLS[name].words if name in CONTROLS else {}
    return f"{_label(name)}: {words.get(value, plain_value(value))}"
