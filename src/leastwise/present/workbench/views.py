"""What the page is sent about a fit."""

from typing import Any

from leastwise.fitting import Outcome, Session
from leastwise.fitting.history import epoch_scores
from leastwise.fitting.terms import fold_weights, term_values
from leastwise.fitting.training import train
from leastwise.options import Options
from leastwise.present.cells import score_text
from leastwise.present.charts import chart_sections, specs
from leastwise.present.charts.search import search_chart, was_searched
from leastwise.present.charts.weights import weights_chart
from leastwise.present.pages import render
from leastwise.present.workbench.trial import trial_fields


def result_view(outcome: Outcome, searched: Outcome | None) -> dict[str, Any]:
    sections, search = chart_sections(outcome, searched), searched or outcome
    return {
        "html": render("results.html", outcome=outcome, sections=sections),
        "specs": specs(sections),
        "strength": outcome.strength,
        "penalised": outcome.options.penalty != "none",
        "grid": search.search_values["strength"].tolist() if was_searched(search) else None,
        "previews": outcome.options.loss == "mse",
        "fields": trial_fields(outcome.model.parameters),
    }


def preview(session: Session, options: Options, searched: Outcome | None) -> dict[str, Any]:
    """The weights and scores at one λ, for squared loss.

    They come from the moments, so this costs nothing per row. A whole fit also scans the residuals.
    """
    prepared = session.prepare(options)
    try:
        training = train(prepared.summaries, prepared.options)
        trained, encoding = training.trained, training.final.encoding
        scores = epoch_scores(trained.fold, training.trainer.loss, trained.weights[None])
        by_fold = fold_weights(training, options.standardize)
        weights = term_values(training, by_fold, None, options.standardize)["std_weight"]
    finally:
        prepared.summaries.release_rows()
    if training.search:
        scores["cv_rmse"] = training.search.scores.mean(axis=0)
    slopes = dict(zip(encoding.names, weights[int(encoding.intercept) :].tolist(), strict=True))
    charts = [*weights_chart(slopes, options.standardize, searched)]
    if searched:
        charts += search_chart(searched, training.strength)
    return {
        "scores": {
            key: score_text(key.partition("_")[2], float(values[0]))
            for key, values in scores.items()
        },
        "charts": [chart._asdict() for chart in charts],
    }
