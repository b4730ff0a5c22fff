"""One fit, from options to outcome."""

import contextlib
from dataclasses import replace
from typing import Any

from leastwise.design.dataset import Dataset
from leastwise.errors import row_list
from leastwise.explain.findings import Evidence, Shortfall, find_all
from leastwise.explain.groups import correlated_columns
from leastwise.explain.importance import importance
from leastwise.explain.inference import infer
from leastwise.explain.influence import Influence, row_diagnostics
from leastwise.explain.points import Points
from leastwise.explain.residuals import scan_residuals
from leastwise.explain.scores import score_card
from leastwise.fitting import terms
from leastwise.fitting.history import epoch_scores, history
from leastwise.fitting.optimum import exact_weights, shortfall
from leastwise.fitting.outcome import DescentRun, Later, Outcome
from leastwise.fitting.session import Prepared, Session
from leastwise.fitting.training import Training, train
from leastwise.model import Model, building
from leastwise.options import Options
from leastwise.scan import blas_threads, thread_limit
from leastwise.selection.choice import search_table
from leastwise.selection.far_out import rows_of
from leastwise.selection.held_out import score_name
from leastwise.selection.trainer import holds_rows
from leastwise.solvers.losses import Loss


def fit(session: Session, given: Options) -> Outcome:
    with contextlib.ExitStack() as stack:
        stack.enter_context(thread_limit(given.threads))
        prepared = session.prepare(given)
        stack.callback(prepared.summaries.release_rows)
        if _is_mostly_scans(prepared):
            # After any product, BLAS's own threads spin for a while on the cores that scans need.
            stack.enter_context(blas_threads(1))
        return _explained(given, prepared, train(prepared.summaries, prepared.options))


def _is_mostly_scans(prepared: Prepared) -> bool:
    options, _, summaries = prepared
    in_memory = holds_rows(Loss(options.loss or "mse"), summaries.wide, options.solver == "gd")
    return (
        len(summaries.dataset.main.table.parts) > 1
        and not in_memory
        and summaries.layout.width < 2000
    )


def _explained(given: Options, prepared: Prepared, training: Training) -> Outcome:
    options, dataset = prepared.options, prepared.summaries.dataset
    final, search, loss = training.final, training.search, training.trainer.loss
    residuals = scan_residuals(final, training.trained, training.folds, loss, options.seed)
    card = score_card(residuals.tally, dataset.plan, score_name(loss))
    squared_error = training.squared_error
    if squared_error is None:
        squared_error = residuals.sequel.weighted_squares
    descent, short = _descent(training)
    converged = not short and all(path.converged.all() for path in training.paths)
    inference = None
    if final.reported and final.factor is not None and not short:
        kind = "cluster" if options.cluster is not None else options.errors or "classical"
        inference = infer(final, training.own_units, loss, kind, squared_error)
    influence = Influence.of(final, loss, squared_error)
    points = Points.of(residuals.sample, final, loss, influence)
    by_fold, correlated = (
        terms.fold_weights(training, options.standardize),
        correlated_columns(final),
    )
    evidence = Evidence(
        options,
        loss,
        final,
        final.encoding.names,
        by_fold[:, 1:],
        card,
        residuals,
        points,
        inference,
        correlated,
        converged and (search is None or search.converged),
        short,
        training.sidelined,
    )
    alarms, findings = find_all(evidence)
    target = building.describe_target(final, loss.name, residuals.smear)
    paths = dataset.main.table.paths + (dataset.test.table.paths if dataset.test else ())

    def model() -> Model:
        intervals = building.describe_intervals(final, options, squared_error, points)
        parts = training.own_units[1:], options, training.strength, target, intervals
        return Model(building.build_parameters(final, *parts), paths)

    search_values, rises = {}, []
    if search:
        search_values = search_table(search.values, search.scores)
        ignored = rows_of(training.sidelined)
        at_choice = search.deciding_scores(training.choice)[:, training.choice.position]
        rises = importance(training.trainer, final, training.folds, at_choice, correlated, ignored)
    ranks = [each for each in residuals.tally.ranks if len(each.values)]
    return Outcome(
        given=_without_data(given, dataset),
        options=_without_data(options, dataset),
        source=dataset.main.table.source,
        paths=paths,
        target=target.name,
        scale=dataset.schema.scale,
        classes=target.classes,
        rows=row_counts(dataset, training.trained.encoding.marginals.rows),
        columns=_column_roles(dataset),
        notes=prepared.notes + _search_notes(training),
        strength=training.strength,
        overruled=training.choice.position != training.choice.plain,
        solver=training.paths[-1].solver,
        converged=converged,
        refitted=final is not training.trained,
        term_names=["(intercept)"] * final.encoding.intercept + final.encoding.names,
        term_values=terms.term_values(training, by_fold, inference, options.standardize),
        inference=inference.overall if inference else None,
        score=score_name(loss),
        scores=card.scores,
        baseline=card.baseline,
        spread=card.spread,
        fold_scores=card.folds,
        search_values=search_values,
        importance=rises,
        findings=alarms + findings,
        alarm_count=len(alarms),
        points=points,
        ranks=ranks[min(1, len(ranks) - 1)] if ranks else None,
        path=Later(lambda: terms.weights_along_path(training)),
        correlation=Later(lambda: terms.correlation_map(training)),
        descent=descent,
        build_model=Later(model),
        diagnose=lambda: row_diagnostics(final, loss, influence),
    )


def _search_notes(training: Training) -> list[str]:
    search, choice, notes = training.search, training.choice, []
    if search is None or choice.position == choice.plain:
        return []
    if rows := sorted(rows_of(training.sidelined)):
        named = row_list([row + 1 for row in rows])
        notes.append(f"λ and what matters most were judged without {named}, being far out.")
    if "latest fold" in choice.overruled_by:
        notes.append("λ had to do about as well as any in the latest fold.")
    return [*notes, f"The mean score alone would give λ = {search.values[choice.plain]:.3g}."]


def _descent(training: Training) -> tuple[DescentRun | None, Shortfall | None]:
    run, last_run = training.paths[0].descent, training.paths[-1].descent
    if run is None or last_run is None:
        return None, None
    trainer, fold = training.trainer, training.trained.fold
    folds = list(dict.fromkeys([fold, training.final.fold]))
    optima = exact_weights(trainer, folds, training.strength)
    at_optimum = epoch_scores(fold, trainer.loss, optima[0])
    scores = {name: float(values[0]) for name, values in at_optimum.items()}
    short = shortfall(trainer, training.final, optima[-1][0], last_run.epochs)
    return DescentRun(
        run.rate,
        run.epochs,
        Later(lambda: history(trainer.descended(fold), trainer.loss, run)),
        scores,
    ), short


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
    roles[dataset.schema.target.name] = "target"
    return [
        {"name": column.name, "role": roles.get(column.name, "unused"), "missing": column.missing}
        for column in dataset.main.table.columns
    ]


def _without_data(options: Options, dataset: Dataset) -> Options:
    """So that a result neither keeps the user's arrays alive nor pickles them."""
    names: dict[str, Any] = {
        duty: column.name
        for duty, column in dataset.schema.duties.items()
        if not isinstance(getattr(options, duty), str | None)
    }
    if dataset.test and not isinstance(options.test, str):
        names["test"] = dataset.test.table.source
    return replace(options, **names) if names else options
