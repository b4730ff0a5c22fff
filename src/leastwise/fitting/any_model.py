"""Cross-validation and grid search for any object with `fit` and `predict`."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from leastwise import limits
from leastwise.arrays import Flags, Floats, Numbers, is_sparse
from leastwise.data.dataset import HeldRows
from leastwise.errors import InputError
from leastwise.explain.scores import BASELINE, TRAINED, UNSEEN, Scorer, Scores
from leastwise.fitting.describing import row_counts
from leastwise.fitting.session import Session
from leastwise.linalg.scaling import ScaledDesign
from leastwise.losses import NegativeBinomial
from leastwise.losses.scores import Totals
from leastwise.options import Options, flag
from leastwise.progress import report_progress
from leastwise.selection.choice import Guards, choose_guarded, standard_errors
from leastwise.selection.guards import deciding_cells, latest_margin
from leastwise.terms.encoding import Encoding
from leastwise.terms.sizes import SIZE_DUTIES
from leastwise.training.far_out import rows_of
from leastwise.training.folds import Fold
from leastwise.training.trainer import Trainer

_LINEAR_ONLY = (
    "penalty", "l1_ratio", "strength", "grid", "errors", "cluster", "weights_are", "solver",
    "absorb", "hypothesis", "lags",
    "refit", "flexible", "increasing", "decreasing", "unpenalized", *SIZE_DUTIES,
)  # fmt: skip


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
    trainer = Session(data).prepare(replace(given, penalty="l2"), encodes_only=True)
    dataset, loss, scaled = trainer.summaries.dataset, trainer.loss, given.standardize
    partition = dataset.partition
    if "offset" in dataset.schema.duties:
        raise InputError("An offset would have no effect on a model of your own.")
    if isinstance(loss, NegativeBinomial) and loss.is_estimated:
        raise InputError("To score a model of your own by --loss negbin, give its --theta.")
    training, *folds = (
        trainer.summaries.fold(split, scaled, scaled)
        for split in (partition.training, *partition.folds)
    )
    limits.require_memory(
        0 if dataset.main.table.sparse else 24 * dataset.rows * len(training.encoding.terms),
        "Encoding every row for a model of your own",
        "Use a sample of the rows.",
    )
    rows, by_fold = trainer.rows.all_rows(training), list[Floats]()
    for fold in folds:
        report_progress("Fitting", len(by_fold), len(folds), "folds")
        by_fold.append(_predictions(make_model, values, trainer, fold, (fold.split.held or 0,)))
    scores = _fold_scores(trainer, rows, rows.weights, by_fold)
    calm_scores = _fold_scores(
        trainer, rows, rows.weights * _is_calm(training, len(values)), by_fold
    )
    guards = Guards(calm_scores, latest_margin=latest_margin(training))
    chosen = choose_guarded(scores, trainer.settings.select, guards).position

    three, mean = np.empty((3, loss.outputs, len(rows.y))), training.encoding.marginals.target_mean
    every_block = partition.everything.train
    three[[TRAINED, UNSEEN]] = _predictions(
        make_model, [values[chosen]], trainer, training, every_block
    )
    three[BASELINE] = trainer.best_constant(training)[:, None]
    for fold, predictions in zip(folds, by_fold, strict=True):
        is_held = rows.blocks == fold.split.held
        three[UNSEEN][:, is_held] = predictions[chosen]
        three[BASELINE][:, is_held] = trainer.best_constant(fold)[:, None]
    scorer = Scorer(loss, partition, mean, len(rows.y))
    card = scorer.card(scorer.tally(rows.y, np.concatenate(three), rows.weights, rows.blocks))
    search = zip(
        values, scores.mean(axis=0).tolist(), standard_errors(scores).tolist(), strict=True
    )
    return Validation(
        rows=row_counts(dataset, training.encoding.rows),
        score=loss.searched.name,
        scores=card.scores,
        baseline=card.baseline,
        spread=card.spread,
        fold_scores=card.folds,
        best=values[chosen],
        search=[{"value": value, "score": score, "se": error} for value, score, error in search],
    )


def _fold_scores(
    trainer: Trainer, rows: HeldRows, weights: Floats, by_fold: list[Floats]
) -> Floats:
    """Folds × values."""
    score, scores = trainer.loss.searched, []
    for split, predictions in zip(trainer.summaries.dataset.partition.folds, by_fold, strict=True):
        is_held = rows.blocks == split.held
        sums = score.measure(rows.y[is_held], np.concatenate(predictions)) @ weights[is_held]
        scores.append(score.of(Totals(sums, weights[is_held].sum() or np.inf)))
    return np.array(scores)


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
    if is_sparse(held.design.numbers):
        return ScaledDesign.of(held.design, encoding, keeps_slots=False).design.numbers.tocsr()
    return encoding.apply(held.design)


def _predictions(
    make_model: Callable[[Any], Any],
    values: Sequence[Any],
    trainer: Trainer,
    fold: Fold,
    blocks: tuple[int, ...],
) -> Floats:
    """Values × outputs × rows of `blocks`: linear predictors, each by a fresh model of the fold."""
    train, asked = trainer.rows.training_rows(fold), trainer.rows.all_rows(fold).of(blocks)
    features, new = _encoded(train, fold.encoding), _encoded(asked, fold.encoding)
    weighted = "weights" in fold.dataset.schema.duties
    predictions = np.zeros((len(values), trainer.loss.outputs, len(asked.y)))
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
        sure = trainer.loss.models_classes and hasattr(model, "predict_proba")
        given = np.asarray(
            model.predict_proba(new) if sure else model.predict(new), dtype=np.float64
        )
        if given.shape[:1] != asked.y.shape or not np.isfinite(given).all():
            raise InputError("The model must predict one finite number for each row.")
        if trainer.loss.outputs == 1:
            predictions[at] = given.reshape(len(given), -1)[:, -1]
        elif sure:
            predictions[at, np.unique(train.y).astype(np.intp)] = given.T
        else:
            predictions[at] = given == np.arange(trainer.loss.outputs)[:, None]
    if trainer.loss.outputs > 1:
        return np.log(np.maximum(predictions, 1e-15))
    return trainer.loss.link.to_linear(predictions)
