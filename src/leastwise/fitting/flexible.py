"""A flexible fit, beside the straight one that it has to beat."""

from dataclasses import replace

import numpy as np

from leastwise.data.blocks import Split
from leastwise.explain.effect_shapes import Shape
from leastwise.explain.findings import Evidence
from leastwise.explain.flexible_importance import flexible_importance
from leastwise.explain.points import Points
from leastwise.explain.residuals import scan_residuals
from leastwise.explain.scores import Scores
from leastwise.explain.split_model import SplitModel
from leastwise.fitting import building
from leastwise.fitting.describing import gather_evidence, outcome_of, straight_outcome, theta_notes
from leastwise.fitting.outcome import FlexibleFit, Later, Outcome
from leastwise.fitting.training import Training
from leastwise.flexible.training import Flexible, train_flexible
from leastwise.losses import SmoothLoss
from leastwise.model import PredictingModel
from leastwise.options import Options
from leastwise.penalties import Smoothness
from leastwise.selection.choice import standard_errors
from leastwise.terms.basis import Basis
from leastwise.terms.lookup import Lookup
from leastwise.terms.predictor import Predictor
from leastwise.wording import number

# The share of the straight model's score that the flexible one may lose, allowing for chance.
_MOST_HARM = 0.01


def flexible_outcome(given: Options, training: Training) -> Outcome:
    trainer, straight = training.trainer, gather_evidence(given, training, None)
    dataset, final, loss = straight.dataset, training.final, straight.loss
    fitted = final, training.trained, *training.folds
    weights = {each.fold.split: each.encoding.marginals.weight for each in fitted}
    losses = {each.fold.split: trainer.loss_of(each.fold) for each in fitted}
    models = train_flexible(dataset, trainer.settings, losses, weights, final.fold.split)
    by_split = {split: _as_scored(split, model, straight) for split, model in models.items()}
    residuals = scan_residuals(trainer, final, by_split)
    evidence = replace(
        straight,
        residuals=residuals,
        squared_error=residuals.sums.weighted_squares,
        points=Points.of(residuals.sample, final, loss, None),
        converged=True,
        search_converged=True,
        sidelined=(),
        is_flexible=True,
    )
    ours, theirs = (_searched(each.card.scores["cv"], each) for each in (evidence, straight))
    if training.folds and not _is_safe(evidence, straight):
        outcome = straight_outcome(training, straight, None)
        note = (
            f"Curves did not clearly beat lines in cross-validation ({loss.searched.label} "
            f"{number(ours)} against {number(theirs)}), so this is the straight-line model."
        )
        return replace(outcome, notes=[*outcome.notes, note])
    assert isinstance(loss, SmoothLoss)
    ranking = flexible_importance(
        models[final.fold.split],
        [models[split] for split in dataset.partition.folds],
        final.encoding.inputs,
        loss,
        float(trainer.best_constant(training.trained.fold)[0]),
        _searched(evidence.card.baseline["cv"], evidence) - ours,
    )
    outcome = outcome_of(training, evidence, by_split, ranking)
    return _with_tables(outcome, training, models[final.fold.split], straight)


def _is_safe(flexible: Evidence, straight: Evidence) -> bool:
    ours, theirs = (
        np.array([_searched(scores, each) for scores in each.card.folds])
        for each in (flexible, straight)
    )
    if not np.isfinite(ours).all():
        return False
    harm = (ours - theirs).mean() + standard_errors(ours - theirs) / 2
    return bool(harm <= _MOST_HARM * theirs.mean())


def _searched(scores: Scores | None, evidence: Evidence) -> float:
    value = (scores or {}).get(evidence.loss.searched.name)
    return np.inf if value is None else value


def _as_scored(split: Split, model: Flexible, evidence: Evidence) -> SplitModel:
    intercept, tables = model.effects.tables
    basis = Basis(evidence.encoding.inputs, [(Lookup.of(table),) for table in tables])
    coef = np.append(intercept, np.ones(len(tables)))
    return SplitModel(split, Predictor(basis, 0 * coef, coef[None], near_zero=True), model.log)


def _with_tables(
    outcome: Outcome, training: Training, model: Flexible, straight: Evidence
) -> Outcome:
    """In place of the straight model's terms. Each table is a term with a weight of 1."""
    final, (intercept, effects) = training.final, model.effects
    shapes = [Shape.of(effect, final.encoding.inputs) for effect in effects]
    values = dict.fromkeys(outcome.term_values, np.full(1 + len(shapes), np.nan)) | {
        "weight": np.append(intercept, np.ones(len(shapes))),
        "std_weight": np.array([intercept, *(shape.spread for shape in shapes)]),
        "fold_weights": np.empty((1 + len(shapes), 0)),
    }

    def build() -> PredictingModel:
        known = building.with_tables(
            outcome.model.parameters, final, model.effects.tables, model.log
        )
        return PredictingModel(replace(known, loss=model.loss), outcome.paths)

    link = "log" if model.log else straight.loss.link.name
    return replace(
        outcome,
        settings=replace(outcome.settings, penalty=Smoothness(), loss=model.loss),
        notes=[*outcome.settings.notes.values(), *theta_notes(straight.loss, model.loss)],
        strength=0.0,
        overruled=False,
        solver="marginal likelihood",
        solver_reason="Each curve, category and pair learns its own shrinkage.",
        term_names=["(intercept)", *(shape.name for shape in shapes)],
        intercepts=1,
        held=[],
        sources=Later(list),
        term_values=values,
        references={},
        search_values={},
        path=Later(lambda: None),
        build_model=Later(build),
        flexible=FlexibleFit(link, shapes, straight.card.scores if training.folds else None),
    )
