"""From trained models to an outcome."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.data.blocks import Split
from leastwise.data.dataset import Dataset
from leastwise.errors import InputError, row_list
from leastwise.explain.aliasing import Aliasing
from leastwise.explain.confusion import Confusion
from leastwise.explain.findings import Evidence, Shortfall, find_all
from leastwise.explain.groups import correlated_columns
from leastwise.explain.importance import importance
from leastwise.explain.influence import Influence, row_diagnostics
from leastwise.explain.points import Points
from leastwise.explain.residuals import scan_residuals
from leastwise.explain.split_model import SplitModel
from leastwise.explain.target_scores import target_scores
from leastwise.fitting import building, terms
from leastwise.fitting.analyses import RowAnalyses
from leastwise.fitting.intervals import describe_band, describe_intervals
from leastwise.fitting.outcome import Columns, DescentRun, Later, Outcome
from leastwise.fitting.recording import describe_record
from leastwise.fitting.training import Training
from leastwise.fitting.unseen_rows import out_of_fold
from leastwise.inference.anova import Source, has_likelihood_ratios
from leastwise.inference.estimate import Estimate
from leastwise.inference.hypotheses import tested
from leastwise.inference.rows import FinalRows
from leastwise.inference.table import infer
from leastwise.losses import Loss, NegativeBinomial
from leastwise.losses.negative_binomial import MOST_THETA
from leastwise.model import PredictingModel
from leastwise.options import Options
from leastwise.selection.choice import search_table
from leastwise.selection.search import Search
from leastwise.training.far_out import rows_of
from leastwise.wording import number

# Every table and chart has room for this many terms.
_ALL_SHOWN = 20


def gather_evidence(given: Options, training: Training, shortfall: Shortfall | None) -> Evidence:
    final, settings, search = training.final, training.trainer.settings, training.search
    loss, trainer = training.final_loss, training.trainer
    residuals = scan_residuals(trainer, final, training.by_split)
    squared_error = training.squared_error
    if squared_error is None:
        squared_error = residuals.sums.weighted_squares
    inference = None
    if final.is_reported and final.fold.has_moments and not shortfall:
        inference = infer(
            FinalRows(final.without_held(), squared_error, trainer), training.own_units, loss
        )
    influence = Influence.of(final, trainer, squared_error)
    return Evidence(
        given=given,
        settings=settings,
        final=final,
        fold_weights=terms.fold_weights(training),
        residuals=residuals,
        squared_error=squared_error,
        points=Points.of(residuals.sample, final, loss, influence),
        inference=inference,
        correlated=correlated_columns(final),
        aliasing=Aliasing.of(final),
        converged=not shortfall and all(path.converged.all() for path in training.paths),
        search_converged=not search or search.grid.converged,
        shortfall=shortfall,
        sidelined=training.sidelined,
    )


def _importance(training: Training, evidence: Evidence) -> list[dict[str, Any]]:
    if not (search := training.search) or not evidence.encoding.inputs:
        return []
    scores = search.grid.deciding_scores(search.choice)[:, search.choice.position]
    ignored, card = rows_of(search.sidelined), evidence.card
    name = evidence.loss.searched.name
    guessed, ours = ((each["cv"] or {})[name] or 0.0 for each in (card.baseline, card.scores))
    return importance(
        training.trainer,
        training.final,
        training.folds,
        training.strength,
        scores,
        np.inf if ignored else guessed - ours,  # a far-out row is in the card's scores
        evidence.correlated,
        ignored,
    )


def straight_outcome(training: Training, evidence: Evidence, descent: DescentRun | None) -> Outcome:
    return outcome_of(
        training, evidence, training.by_split, _importance(training, evidence), descent
    )


def outcome_of(
    training: Training,
    evidence: Evidence,
    by_split: Mapping[Split, SplitModel],
    ranking: list[dict[str, Any]],
    descent: DescentRun | None = None,
) -> Outcome:
    """Its scores and findings are those of the models `by_split`, and its terms the training's."""
    given = evidence.given
    final, search, settings = training.final, training.search, evidence.settings
    dataset, card, loss = evidence.dataset, evidence.card, settings.loss
    alarms, findings = find_all(evidence)
    target = building.describe_target(dataset, loss, evidence.residuals.smear)
    paths = dataset.main.table.paths + (dataset.test.table.paths if dataset.test else ())
    ranks = zip(card.scores, evidence.residuals.tally.ranks, strict=False)
    confusions = zip(card.scores, evidence.residuals.tally.confusion, strict=False)
    reported = terms.Reported.of(training, target.classes)

    def diagnose() -> Columns:
        trainer, influence = training.trainer, None
        if not evidence.is_flexible:
            influence = Influence.of(final, trainer, evidence.squared_error, insists=True)
            trainer.rows.release()
        return row_diagnostics(dataset, by_split[final.fold.split], loss, influence)

    inference, names = evidence.inference, reported.names
    estimate = inference.estimate.on(reported.places) if inference else None
    values, absorbed = terms.term_values(training, evidence, reported), _absorbed_levels(evidence)

    def model() -> PredictingModel:
        intervals, literal = describe_intervals(evidence), given.literal or ()
        record = describe_record(evidence, _without_data(given, dataset), names, values)
        band = describe_band(evidence, building.term_means(final.encoding))
        known = building.build_parameters(training, target, intervals, literal, record, band)
        return PredictingModel(known, paths)

    def sources() -> list[Source]:
        is_cut_short = dataset.schema.named and len(names) > _ALL_SHOWN
        return reported.sources(final) if inference or is_cut_short else []

    return Outcome(
        given=_without_data(given, dataset),
        settings=replace(settings, loss=training.final_loss),
        source=dataset.main.table.source,
        paths=paths,
        target=target.name,
        scale=dataset.schema.scale,
        classes=target.classes,
        rows=row_counts(dataset, training.trained.encoding.rows),
        columns=_column_roles(dataset),
        consulted=[
            column.name for each in dataset.schema.derived.values() for column in each.columns
        ],
        offset=offset.name if (offset := dataset.schema.duties.get("offset")) else None,
        has_offset=dataset.schema.has_offset,
        notes=[
            *settings.notes.values(),
            *_search_notes(search),
            *theta_notes(loss, training.final_loss),
        ],
        strength=training.strength,
        overruled=bool(search and search.choice.position != search.choice.plain),
        solver=training.paths[-1].solver,
        solver_reason=training.trainer.plan.reason,
        converged=evidence.converged,
        refitted=final is not training.trained,
        term_names=names,
        intercepts=reported.intercepts,
        term_classes=[reported.classes[at] for at in reported.outputs]
        if reported.classes
        else None,
        held=final.encoding.names(np.flatnonzero(final.is_held)),
        term_values=values,
        inference=inference.overall if inference else None,
        estimate=estimate,
        sources=Later(sources),
        hypothesis=_hypothesis(given, estimate, names),
        absorbed=absorbed,
        scores=card.scores,
        baseline=card.baseline,
        spread=card.spread,
        fold_scores=card.folds,
        target_scores=target_scores(dataset, by_split, loss),
        holds_out_cells=evidence.holds_out_cells and evidence.rows < 20 * (evidence.term_count + 1),
        references=terms.reference_levels(final),
        search_values=search_table(search.grid.values, search.grid.scores) if search else {},
        importance=ranking,
        findings=alarms + findings,
        alarm_count=len(alarms),
        points=evidence.points,
        ranks={part: each for part, each in ranks if card.scores[part]},
        confusion={part: Confusion(each) for part, each in confusions if card.scores[part]},
        path=Later(lambda: terms.weights_along_path(training, reported)),
        correlation=Later(lambda: terms.correlation_map(training)),
        descent=descent,
        build_model=Later(model),
        diagnose=diagnose,
        predict_unseen=lambda: out_of_fold(dataset, by_split, loss, target),
        analyses=RowAnalyses(inference, target) if inference else None,
        has_likelihood_ratios=inference is not None and has_likelihood_ratios(inference),
    )


def _hypothesis(
    given: Options, estimate: Estimate | None, names: list[str]
) -> dict[str, Any] | None:
    if not given.hypothesis:
        return None
    if estimate is None:
        raise InputError(
            "--hypothesis needs standard errors, and this fit has none: it is short of the "
            "optimum, or of rows.",
            {"hypothesis": None},
        )
    return tested(estimate, names, given.hypothesis)


def _absorbed_levels(evidence: Evidence) -> dict[str, int]:
    if evidence.inference and (effects := evidence.inference.rows.effects):
        return effects.levels
    encoding, columns = evidence.encoding, evidence.dataset.schema.recipe.absorbed
    return {
        encoding.inputs[column].name: int(np.count_nonzero(encoding.marginals.mean[slots]))
        for column, slots in zip(columns, encoding.absorbed, strict=True)
    }


def theta_notes(scored: Loss, fitted: Loss) -> list[str]:
    if not isinstance(scored, NegativeBinomial) or not isinstance(fitted, NegativeBinomial):
        return []
    notes = []
    if fitted.theta == MOST_THETA:
        notes.append("The counts vary no more than Poisson's, so θ is at its limit.")
    if number(scored.theta, 3) != number(fitted.theta, 3):
        notes.append(
            f"Deviances are scored at θ = {number(scored.theta, 3)}, that of straight lines on the "
            "training rows."
        )
    return notes


def _search_notes(search: Search | None) -> list[str]:
    if search is None or search.choice.position == search.choice.plain:
        return []
    notes = []
    if rows := sorted(rows_of(search.sidelined)):
        named = row_list([row + 1 for row in rows])
        notes.append(f"λ and what matters most were judged without {named}, being far out.")
    if "latest fold" in search.choice.overruled_by:
        notes.append("λ had to do about as well as any in the latest fold.")
    plain = search.grid.values[search.choice.plain]
    return [*notes, f"The mean score alone would give λ = {plain:.3g}."]


def row_counts(dataset: Dataset, training_rows: int) -> dict[str, int]:
    read = dataset.main.table.rows
    return {
        "read": read,
        "dropped": read - dataset.main.census.rows,
        "train": training_rows,
        "holdout": dataset.rows - training_rows,
    }


def _column_roles(dataset: Dataset) -> list[dict[str, Any]]:
    roles: dict[str, str] = {column.name: column.role for column in dataset.schema.recipe.inputs}
    roles |= {
        each.name: "target"
        for each in dataset.schema.source_of("target").columns
        if each.name not in roles
    }
    return [
        {"name": column.name, "role": roles.get(column.name, "unused"), "missing": column.missing}
        for column in dataset.main.table.columns
    ]


def _without_data(options: Options, dataset: Dataset) -> Options:
    """So that a result neither keeps the user's arrays alive nor pickles them."""
    names: dict[str, Any] = {
        duty: column.name
        for duty, column in dataset.schema.duties.items()
        if duty != "second_cluster" and not isinstance(getattr(options, duty), str | None)
    }
    if second := dataset.schema.duties.get("second_cluster"):
        names["cluster"] = names["cluster"], second.name
    if dataset.test and not isinstance(options.test, str):
        names["test"] = dataset.test.table.source
    return replace(options, **names) if names else options
