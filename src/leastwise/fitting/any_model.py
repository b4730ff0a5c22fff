"""Cross-validation and grid search for any object with `fit` and `predict`."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from leastwise import limits
from leastwise.arrays import Flags, Floats, Numbers, is_sparse
from leastwise.design.dataset import HeldRows
from leastwise.design.encoding import Encoding
from leastwise.errors import InputError
from leastwise.explain.scores import Scorer, Scores, score_card
from leastwise.fitting.fit import row_counts
from leastwise.fitting.session import Session
from leastwise.options import Options, flag
from leastwise.progress import report_progress
from leastwise.selection.choice import Guards, choose_guarded, standard_errors
from leastwise.selection.far_out import rows_of
from leastwise.selection.folds import Fold, Summaries
from leastwise.selection.guards import deciding_cells, latest_margin
from leastwise.selection.held_out import as_score, score_name, scored_loss
from leastwise.solvers.losses import Loss
from leastwise.solvers.matrix import Matrix

_LINEAR_ONLY = ("penalty", "l1_ratio", "strength", "grid", "errors", "cluster", "solver", "refit")


@dataclass(frozen=True)
class Validation:
    """The scores of a model of your own, in the form that `fit` gives them."""

    rows: dict[str, int]
    score: str  # the name of the score that a search minimises
    scores: dict[str, Scores | None]
    baseline: dict[str, Scores | None]
    spread: dict[str, float | None]
    fold_scores: list[Scores]
    best: Any  # the chosen value of a grid search
    search: list[dict[str, Any]]  # value, score and se

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def validate(
    make_model: Callable[[Any], Any], values: Sequence[Any], data: Any, given: Options
) -> Validation:
    for name in _LINEAR_ONLY:
        if name in given.given():
            raise InputError(f"{flag(name)} would have no effect on a model of your own.")
    if not 0 < len(values) <= limits.GRID_VALUES or given.folds == 0:
        raise InputError(f"Cross-validation needs folds, and 1 to {limits.GRID_VALUES:,} values.")
    options, _, summaries = Session(data).prepare(replace(given, penalty="l2"), marginals_only=True)
    dataset, loss = summaries.dataset, Loss(options.loss or "mse", options.quantile or 0.5)
    plan, scaled = dataset.plan, options.standardize
    training, *folds = (
        summaries.fold(split, scaled, scaled) for split in (plan.training, *plan.folds)
    )
    limits.require_memory(
        0 if dataset.main.table.sparse else 24 * dataset.rows * len(training.encoding.terms),
        "Encoding every row for a model of your own",
        "Use a sample of the rows.",
    )
    everything = summaries.all_rows(training)
    y, weights, blocks = everything.y, everything.weights, everything.blocks
    weighted = options.weights is not None
    by_fold, scores = [], np.empty((len(folds), len(values)))
    calm_scores, calm_weights = scores.copy(), weights * _is_calm(training, len(values))
    for at, fold in enumerate(folds):
        report_progress("Fitting", at, len(folds), "folds")
        held = blocks == fold.split.held
        by_fold.append(
            _predictions(
                make_model, values, summaries, fold, (fold.split.held or 0,), loss, weighted
            )
        )
        losses = scored_loss(loss).values(y[held], by_fold[-1])
        for by_value, counted in ((scores, weights[held]), (calm_scores, calm_weights[held])):
            by_value[at] = as_score(loss, losses @ counted / (counted.sum() or np.inf))
    guards = Guards(calm_scores, latest_margin=latest_margin(training))
    chosen = choose_guarded(scores, options.select, guards).position
    fitted = np.empty((3, len(y)))
    fitted[:2] = _predictions(
        make_model, [values[chosen]], summaries, training, plan.everything.train, loss, weighted
    )
    fitted[2] = training.encoding.target_mean
    for fold, predictions in zip(folds, by_fold, strict=True):
        held = blocks == fold.split.held
        fitted[1, held], fitted[2, held] = predictions[chosen], fold.encoding.target_mean
    if loss.name == "logistic":
        fitted[2] = _log_odds(fitted[2])
    scorer = Scorer(loss, plan, training.encoding.target_mean, len(y))
    card = score_card(scorer.tally(y, fitted, weights, blocks), plan, score_name(loss))
    search = zip(
        values, scores.mean(axis=0).tolist(), standard_errors(scores).tolist(), strict=True
    )
    return Validation(
        row_counts(dataset, training.encoding.marginals.rows),
        score_name(loss),
        *card,
        values[chosen],
        [{"value": value, "score": score, "se": error} for value, score, error in search],
    )


def _is_calm(training: Fold, candidates: int) -> Flags | bool:
    """Which rows have a say in a choice among the candidates."""
    far_rows = rows_of(deciding_cells(training)) if candidates > 1 else []
    if not far_rows:
        return True
    parts = training.dataset.scan(
        "Checking rows", lambda piece: [~np.isin(piece.cells.row_numbers, far_rows)], list.__add__
    )
    return np.concatenate(parts)


def _encoded(held: HeldRows, encoding: Encoding) -> Numbers:
    # Centring would fill a sparse matrix, so that is only scaled.
    if is_sparse(held.rows.numbers):
        return Matrix.of(held, encoding).data.tocsr()
    return encoding.apply(held.rows)


def _log_odds(probabilities: Floats) -> Floats:
    clipped = np.clip(probabilities, 1e-15, 1 - 1e-15)
    return np.log(clipped) - np.log1p(-clipped)


def _predictions(
    make_model: Callable[[Any], Any],
    values: Sequence[Any],
    summaries: Summaries,
    fold: Fold,
    blocks: tuple[int, ...],
    loss: Loss,
    weighted: bool,
) -> Floats:
    """Values × rows of `blocks`, each from a fresh model fitted to the fold's training rows."""
    train, asked = summaries.training_rows(fold), summaries.all_rows(fold).of(blocks)
    features, new = _encoded(train, fold.encoding), _encoded(asked, fold.encoding)
    predictions = np.empty((len(values), len(asked.y)))
    for at, value in enumerate(values):
        model = make_model(value)
        if not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise InputError("make_model must return an object with fit and predict methods.")
        # Copies, since a model may write to what it is given.
        model.fit(
            features.copy(),
            train.y.copy(),
            **({"sample_weight": train.weights} if weighted else {}),
        )
        sure = loss.name == "logistic" and hasattr(model, "predict_proba")
        given = np.asarray(
            model.predict_proba(new) if sure else model.predict(new), dtype=np.float64
        )
        if given.shape[:1] != asked.y.shape or not np.isfinite(given).all():
            raise InputError("The model must predict one finite number for each row.")
        predictions[at] = given.reshape(len(given), -1)[:, -1]
    return _log_odds(predictions) if loss.name == "logistic" else predictions
