"""The options of a fit once they are resolved: every default is filled in, and names are values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from leastwise.losses import Loss
from leastwise.options import Options
from leastwise.penalties import PenaltyKind
from leastwise.solvers.descent import Schedule

_USUAL_PAIRS = 30


@dataclass(frozen=True)
class Splitting:
    """How rows are divided among the holdout and the folds."""

    holdout: float
    folds: int | None  # None for the usual number, or as many as the rows allow
    order: str  # shuffled, ordered or time
    seed: int
    stratifies: bool


@dataclass(frozen=True)
class Settings:
    loss: Loss
    classes: tuple[float, ...] | None  # see `KeptRows`
    penalty: PenaltyKind
    drops_gaps: bool
    splitting: Splitting
    strengths: tuple[float, ...]  # the user's own values of λ, rising
    grid: tuple[float, ...] | None
    select: str
    standardize: bool
    errors: str  # as the option, or cluster, nid or sampling
    lags: int | None
    weights_are: str | None  # precision, counts or sampling; None with no weights
    most_pairs: int | None  # of a flexible model; None for a straight one
    refit: bool
    schedule: Schedule | None  # of gradient descent; None for the exact solvers
    fold_schedule: Schedule | None
    threads: int | None
    # By option, a sentence for each default that depended on the data.
    notes: Mapping[str, str]

    @staticmethod
    def of(
        given: Options,
        loss: Loss,
        classes: tuple[float, ...] | None,
        penalty: PenaltyKind,
        notes: Mapping[str, str],
    ) -> Settings:
        # With no folds, the straight model behind a flexible one serves only the findings.
        unsearched = (1e-3,) if given.flexible and given.folds == 0 else ()
        descends = given.solver == "gd"
        weights_are = None if given.weights is None else given.weights_are or loss.usual_weights
        return Settings(
            loss=loss,
            classes=classes,
            penalty=penalty,
            drops_gaps=given.missing == "drop" if given.missing else not penalty.shrinks,
            splitting=Splitting(
                holdout=given.holdout or 0.0,
                folds=given.folds,
                order=given.split or "shuffled",
                seed=given.seed,
                stratifies=loss.models_classes,
            ),
            strengths=tuple(sorted(set(given.strength or unsearched))),
            grid=given.grid,
            select=given.select or "min",
            standardize=given.standardize,
            errors=_kind_of_errors(given, loss, weights_are),
            lags=given.lags,
            weights_are=weights_are,
            most_pairs=(_USUAL_PAIRS if given.pairs is None else given.pairs)
            if given.flexible
            else None,
            refit=given.refit,
            schedule=Schedule(given.learning_rate, given.epochs) if descends else None,
            fold_schedule=(
                Schedule(given.learning_rate, given.cv_epochs or given.epochs) if descends else None
            ),
            threads=given.threads,
            notes=notes,
        )

    def noting(self, option: str, note: str, **changes: Any) -> Settings:
        """With `changes`, and a note about the option in place of any earlier one."""
        notes = {name: text for name, text in {**self.notes, option: note}.items() if text}
        return replace(self, notes=notes, **changes)

    def with_holdout(self, share: float, note: str = "") -> Settings:
        return self.noting("holdout", note, splitting=replace(self.splitting, holdout=share))


def _kind_of_errors(given: Options, loss: Loss, weights_are: str | None) -> str:
    kind = "cluster" if given.cluster is not None else given.errors or loss.usual_errors
    # Survey weights say nothing of a row's variance, so only a sandwich is valid with them.
    return "sampling" if kind == "classical" and weights_are == "sampling" else kind
