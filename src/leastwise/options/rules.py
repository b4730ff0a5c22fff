"""Options that contradict each other, or that would have no effect."""

import re
from typing import Any

from leastwise.errors import InputError
from leastwise.losses import LOSSES, Logistic, Loss, Multinomial, SmoothLoss
from leastwise.losses.links import LOG
from leastwise.options.fields import Options, flag
from leastwise.penalties import PENALTIES

_EXCLUSIVE = (
    ("strength", "grid", "each gives the values of λ"),
    ("fold_column", "folds", "the column decides how many folds there are"),
    ("fold_column", "group", "the column decides which rows stay together"),
    ("errors", "cluster", "each chooses the kind of standard error"),
    ("exposure", "trials", "each is what the target is counted out of"),
    ("positive", "trials", "the successes are the positive class"),
    ("threshold", "trials", "a model of trials predicts a count, not a class"),
)
_PENALTY_OPTIONS = ("strength", "grid", "select", "l1_ratio", "unpenalized")
NOT_FLEXIBLE = (
    "penalty", *_PENALTY_OPTIONS, "splines", "reference", "standardize", "intercept", "errors",
    "cluster", "hypothesis", "solver", "learning_rate", "epochs", "cv_epochs",
)  # fmt: skip
# The options that belong to one loss or penalty.
_PARAMETERS = [
    *(("loss", name, kind.parameter) for name, kind in LOSSES.items() if kind.parameter),
    *(("penalty", name, kind.parameter) for name, kind in PENALTIES.items() if kind.parameter),
]


def unlike_flexible(options: Options) -> list[str]:
    """The options given that --flexible has no use for."""
    return [name for name in options.given() if name in NOT_FLEXIBLE]


def _check_flexible(options: Options) -> None:
    if names := unlike_flexible(options):
        raise InputError(
            f"{flag(names[0])} would have no effect with --flexible, which learns each column's "
            "shape and shrinkage for itself. Leave one of them out.",
            dict.fromkeys(names),
        )
    if options.loss and not issubclass(LOSSES[options.loss], SmoothLoss):
        raise InputError(
            f"--flexible cannot fit --loss {options.loss}. For curves with it, use --splines.",
            {"flexible": None, "splines": True}
            | ({} if options.pairs is None else {"pairs": None}),
        )


def _check_loss(options: Options, kind: type[Loss]) -> None:
    """The options that only some losses have a use for."""
    is_smooth, has_outputs = issubclass(kind, SmoothLoss), issubclass(kind, Multinomial)
    needs = {
        "exposure": (kind.link is LOG, "poisson, negbin, gamma or tweedie"),
        "trials": (issubclass(kind, Logistic), "logistic"),
        "positive": (issubclass(kind, Logistic), "logistic"),
        **dict.fromkeys(
            ("offset", "increasing", "decreasing"), (not has_outputs, "with one linear predictor")
        ),
    }
    for name, (suits, which) in needs.items():
        if not suits and getattr(options, name) is not None:
            raise InputError(
                f"{flag(name)} cannot be used with --loss {kind.name}. It needs a loss {which}."
                if which.startswith("with")
                else f"{flag(name)} cannot be used with --loss {kind.name}. It needs {which}.",
                {name: None},
            )
    if options.solver == "gd" and (has_outputs or (is_smooth and not kind.largest_curvature)):
        raise InputError(
            f"--solver gd cannot fit --loss {kind.name}. Leave it out, to solve exactly.",
            {"solver": "auto", "learning_rate": None, "epochs": None, "cv_epochs": None},
        )


def _check_terms(options: Options) -> None:
    if both := set(options.increasing or ()) & set(options.decreasing or ()):
        raise InputError(f'"{min(both)}" is in both --increasing and --decreasing. Keep it in one.')
    for name in ("increasing", "decreasing", "unpenalized"):
        if getattr(options, name) and options.solver == "gd":
            raise InputError(
                f"--solver gd cannot keep to {flag(name)}. Leave one of them out.", {name: None}
            )


def check_combination(options: Options) -> None:
    """Refuse options that cannot all be honoured. Defaults are judged once they are filled in."""
    if options.target is None and options.formula is None:
        raise InputError("Say which column to predict with --target, or give a --formula.")
    for first, second, reason in _EXCLUSIVE:
        if getattr(options, first) is not None and getattr(options, second) is not None:
            raise InputError(f"Give {flag(first)} or {flag(second)}, not both: {reason}.")

    def refuse(condition: bool, names: str, reason: str, **remedy: Any) -> None:
        """With no other `remedy`, it is to leave those options out."""
        given = [name for name in names.split() if getattr(options, name) is not None]
        if condition and given:
            raise InputError(
                f"{flag(given[0])} would have no effect {reason}.", remedy or dict.fromkeys(given)
            )

    refuse(not options.flexible, "pairs", "without --flexible. Add it", flexible=True)
    if options.flexible:
        _check_flexible(options)
    if options.loss:
        _check_loss(options, LOSSES[options.loss])
    _check_terms(options)
    fixed = options.strength is not None and len(set(options.strength)) == 1
    unpenalised = options.penalty == "none"
    penalised = not unpenalised and bool(options.penalty or options.strength or options.grid)
    for option, name, parameter in _PARAMETERS:
        # Two classes need no --loss, so a threshold is judged once the target is known.
        is_absent = getattr(options, option) not in (
            name,
            None if parameter == "threshold" else name,
        )
        refuse(is_absent, parameter, f"without --{option} {name}. Add it", **{option: name})
    refuse(
        unpenalised,
        "strength grid select unpenalized",
        "with no penalty. Choose a --penalty, such as l2",
        penalty="l2",
    )
    refuse(fixed, "select", "with one value of λ. Give several, or leave out --strength")
    refuse(
        penalised,
        "errors cluster hypothesis",
        "with a penalty, which leaves no valid standard errors. Use --penalty none",
        penalty="none",
        **{name: None for name in _PENALTY_OPTIONS if getattr(options, name) is not None},
    )
    refuse(
        options.solver != "gd",
        "learning_rate epochs cv_epochs",
        "without --solver gd. Add it",
        solver="gd",
    )
    refuse(not options.follows_time, "time", "without --split time. Add it", split="time")
    refuse(
        options.errors != "newey-west",
        "lags",
        "without --errors newey-west. Add it",
        errors="newey-west",
    )
    if options.errors == "newey-west" and options.weights_are == "counts":
        raise InputError("Newey-West errors need each row's own place in time, which counts lack.")
    refuse(options.weights is None, "weights_are", "without --weights. Name their column")
    refuse(options.folds == 0, "cv_epochs", "with --folds 0. Leave one of them out")
    refuse(
        options.folds == 0 and (options.holdout == 0 or options.test is not None),
        "split",
        "with no folds and no rows to hold out. Leave it out",
    )
    if options.folds == 0 and penalised and not fixed:
        raise InputError(
            "With --folds 0 there is nothing to choose λ by. "
            "Give one --strength, or --penalty none, or use folds.",
            {"folds": None},
        )
    if options.holdout and options.test is not None:
        raise InputError("Give --holdout or --test, not both: the test table is the holdout.")
    if options.split == "time" and options.fold_column is not None:
        raise InputError("Give --split time or --fold-column, not both: each decides the folds.")
    if both := set(options.na or ()) & set(options.literal or ()):
        raise InputError(f'"{min(both)}" is in both --na and --literal. Keep it in one.')
    for text in options.literal or ():
        if re.fullmatch(r"[^=]*\w[^=]*=(-?[\d.]+|NA)", text):
            raise InputError(
                f'--literal holds for every column, so "{text}" would have no effect. '
                f"Write --literal {text.rpartition('=')[2]}, and --na COLUMN=TEXT where it is a "
                "gap."
            )
    both = set(options.features or ()) & set(options.exclude or ())
    if both:
        raise InputError(f'"{min(both)}" is in both --features and --exclude. Keep it in one.')
