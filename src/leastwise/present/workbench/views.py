"""What the page is sent about a fit."""

from typing import Any

from leastwise.fitting import Outcome, Session
from leastwise.fitting.terms import final_weights
from leastwise.fitting.training import train
from leastwise.options import Options
from leastwise.present.cells import score_text
from leastwise.present.charts import chart_sections, specs
from leastwise.present.charts.search import search_chart, was_searched
from leastwise.present.charts.weights import weights_chart
from leastwise.present.pages import render
from leastwise.present.phrases import PART_LABELS
from leastwise.present.workbench.trial import trial_fields
from leastwise.selection.scoring import traced_scores


def result_view(outcome: Outcome, searched: Outcome | None) -> dict[str, Any]:
    sections, search = chart_sections(outcome, searched), searched or outcome
    return {
        "html": render("results.html", outcome=outcome, sections=sections),
        "specs": specs(sections),
        "strength": outcome.strength,
        "penalised": outcome.settings.penalty.shrinks and not outcome.given.flexible,
        "grid": search.search_values["strength"].tolist() if was_searched(search) else None,
        "previews": outcome.settings.loss.is_quadratic and not outcome.given.flexible,
        "fields": trial_fields(outcome.model.parameters),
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
