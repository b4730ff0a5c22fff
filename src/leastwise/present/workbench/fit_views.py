"""What the page is sent about a fit."""

from typing import Any

import numpy as np

from leastwise.fitting import Outcome, Session
from leastwise.fitting.outcome import as_list
from leastwise.fitting.terms import final_weights
from leastwise.fitting.training import train
from leastwise.losses.scores import MAE, RMSE
from leastwise.options import Options
from leastwise.present.cells import score_text
from leastwise.present.charts import chart_sections
from leastwise.present.charts.classes import precision_and_recall, ranked_part
from leastwise.present.charts.search import search_chart, was_searched
from leastwise.present.charts.weights import weights_chart
from leastwise.present.controls import settings_text
from leastwise.present.phrases import PART_LABELS, PART_ROWS
from leastwise.present.workbench.panes import pane
from leastwise.present.workbench.trial import trial_fields
from leastwise.selection.scoring import traced_scores

_SPLITTING = ("holdout", "folds", "split", "group", "fold_column", "seed")
_THRESHOLDS = np.arange(1, 100) / 100


def result_view(outcome: Outcome, searched: Outcome | None) -> dict[str, Any]:
    search, is_straight = searched or outcome, not outcome.given.flexible
    ranking = [name for entry in outcome.importance for name in entry["columns"]]
    return {
        "pane": pane("results.html", chart_sections(outcome, searched), outcome=outcome),
        "summary": _summary(outcome),
        "target": outcome.target,
        "roles": {column["name"]: column["role"] for column in outcome.columns}
        | dict.fromkeys(outcome.absorbed, "absorb")
        | {outcome.target: "target"},
        "strength": outcome.strength,
        "penalised": outcome.settings.penalty.shrinks and is_straight,
        "grid": search.search_values["strength"].tolist() if was_searched(search) else None,
        "previews": outcome.settings.loss.is_quadratic and is_straight,
        "thresholds": _thresholds(outcome),
        "fields": trial_fields(outcome.model.parameters, ranking),
    }


def _summary(outcome: Outcome) -> dict[str, Any]:
    """A line of the list of fits. Scores are in the target's own units, so that fits compare."""
    shown, scores = outcome.settings.loss.shown, outcome.scores
    if outcome.target_scores:
        shown, scores = (RMSE, MAE), outcome.target_scores
    given = {name: each for name, each in outcome.given.given().items() if name != "target"}
    return {
        "target": outcome.target,
        "settings": settings_text(given) or "Defaults",
        "split": settings_text({name: given[name] for name in given if name in _SPLITTING}),
        "rows": outcome.rows["train"] + outcome.rows["holdout"],
        "scores": {
            part: {score.label: score_text(score, own.get(score.name)) for score in shown}
            for part in PART_LABELS
            if (own := scores.get(part))
        },
    }


def _thresholds(outcome: Outcome) -> dict[str, Any] | None:
    """For two classes, what each hundredth would give, so that the slider needs no request."""
    if not (outcome.ranks and outcome.classes):
        return None
    part = ranked_part(outcome)
    precision, recall = precision_and_recall(outcome.ranks[part], _THRESHOLDS)
    return {
        "classes": [str(each) for each in outcome.classes],
        "rows": PART_ROWS[part],
        "precision": as_list(precision),
        "recall": as_list(recall),
    }


def preview(session: Session, options: Options, searched: Outcome | None) -> dict[str, Any]:
    """The weights and scores at one λ, for squared loss.

    They come from the moments, so this costs nothing per row. A whole fit also scans the residuals.
    """
    trainer = session.prepare(options)
    try:
        training = train(trainer)
        trained, encoding = training.trained, training.final.encoding
        scores = traced_scores(trained.fold, trainer.loss, trained.coef[None])
    finally:
        trainer.rows.release()
    if training.search:
        scores[f"cv_{trainer.loss.searched.name}"] = training.search.grid.scores.mean(axis=0)
    weights = final_weights(training)[encoding.terms].tolist()
    slopes = dict(zip(encoding.names(encoding.terms), weights, strict=True))
    charts = [*weights_chart(slopes, options.standardize, searched)]
    if searched:
        charts += search_chart(searched, training.strength)
    return {
        "scores": {
            key: score_text(score, float(scores[key][0]))
            for score in trainer.loss.traced
            for part in PART_LABELS
            if (key := f"{part}_{score.name}") in scores
        },
        "charts": [chart._asdict() for chart in charts],
    }
