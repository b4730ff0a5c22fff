"""Scoring many models at once, each on some blocks of the rows."""

import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, runs
from leastwise.data.dataset import Dataset
from leastwise.data.piece import Piece
from leastwise.linalg.moments import Moments
from leastwise.losses import Loss
from leastwise.losses.scores import Measure, Score, Totals, squared_errors
from leastwise.terms.predictor import Predictor
from leastwise.training.folds import Fold
from leastwise.training.summaries import Summary

# An error this small beside the sums that cancel to give it has lost too many digits.
_CANCELLED = 1e-7


class Trial(NamedTuple):
    """Some models, and the blocks to score them on."""

    predictor: Predictor
    blocks: tuple[int, ...]
    summary: Summary  # of those blocks
    models: int  # each has one or more of the predictor's rows


def on_held_out(fold: Fold, coef: Floats) -> Trial:
    assert fold.held is not None and fold.split.held is not None
    return Trial(fold.encoding.predictor(coef), (fold.split.held,), fold.held, len(coef))


def on_training(fold: Fold, coef: Floats) -> Trial:
    return Trial(fold.encoding.predictor(coef), fold.split.train, fold.train, len(coef))


def held_out_scores(
    folds: Sequence[Fold], coefs: Sequence[Floats], score: Score, ignored: Sequence[int] = ()
) -> Floats:
    """Folds × models, for each fold's rows of coefficients."""
    trials = [on_held_out(fold, coef) for fold, coef in zip(folds, coefs, strict=True)]
    scores: Floats = score.of(measure_trials(folds[0].dataset, trials, score.measure, ignored))
    return scores


def traced_scores(fold: Fold, loss: Loss, coef: Floats) -> dict[str, Floats]:
    """The train and holdout scores of each row of coefficients; NaN where there is no holdout."""
    trials = {"train": on_training(fold, coef)}
    if fold.held is not None:
        trials["holdout"] = on_held_out(fold, coef)
    variances = np.array([[_target_variance(trial.summary) or np.nan] for trial in trials.values()])
    by_measure = {
        measure: measure_trials(fold.dataset, list(trials.values()), measure, needs_digits=False)
        for measure in dict.fromkeys(score.measure for score in loss.traced)
    }
    scores = {}
    for at, part in enumerate(("train", "holdout")):
        for score in loss.traced:
            sums, weights, _ = by_measure[score.measure]
            values = score.of(Totals(sums, weights, weights * variances))
            scores[f"{part}_{score.name}"] = (
                values[at] if part in trials else np.full(len(coef), np.nan)
            )
    return scores


def _target_variance(summary: Summary) -> float:
    about_mean = summary.about_mean() if isinstance(summary, Moments) else summary
    return about_mean.marginals.target_variance


def measure_trials(
    dataset: Dataset,
    trials: Sequence[Trial],
    measure: Measure,
    ignored: Sequence[int] = (),
    needs_digits: bool = True,
) -> Totals:
    """Each total is trials × models. The `ignored` rows of the table are not scored.

    Squared errors come from the moments, but for a nearly perfect fit if it `needs_digits`.
    """
    shape = len(trials), trials[0].models
    sums, weights, needs_rows = np.empty(shape), np.empty(shape), np.ones(shape, dtype=bool)
    for at, (predictor, _, summary, _) in enumerate(trials):
        if measure is squared_errors and isinstance(summary, Moments) and not ignored:
            errors, gross = summary.squared_errors(predictor.centre, predictor.coef)
            sums[at], weights[at] = np.maximum(errors, 0), summary.weight
            needs_rows[at] = needs_digits and errors < _CANCELLED * gross
    if needs_rows.any():
        asked = [
            (predictor if needed.all() else predictor._replace(coef=predictor.coef[needed]), blocks)
            for (predictor, blocks, *_), needed in zip(trials, needs_rows, strict=True)
            if needed.any()
        ]
        sums[needs_rows], weights[needs_rows] = dataset.scan(
            "Scoring", lambda piece: _on_piece(piece, asked, measure, ignored), operator.add
        )
    return Totals(sums, np.where(weights > 0, weights, np.inf))


def _on_piece(
    piece: Piece,
    asked: Sequence[tuple[Predictor, tuple[int, ...]]],
    measure: Measure,
    ignored: Sequence[int],
) -> Floats:
    """The weighted measure, and the weight, of every model on its own blocks."""
    sums = []
    if ignored:
        piece = piece.take(np.flatnonzero(~np.isin(piece.cells.row_numbers, ignored)))
    for predictor, blocks in asked:
        own = piece.of(blocks)
        design, weights = own.design(predictor.basis), own.weights_or_ones()
        # A piece may have no row of these blocks, and still owes a sum for each model.
        by_run = [
            measure(own.y[run], own.offset(predictor(design[run]), run)) @ weights[run]
            for run in runs(max(len(design), 1), len(predictor.coef), 64)
        ]
        total = np.sum(by_run, axis=0)
        sums.append([total, np.full(len(total), weights.sum())])
    return np.concatenate(sums, axis=1)
