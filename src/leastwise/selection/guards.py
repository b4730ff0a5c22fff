"""Finding out what a search must be guarded against."""

from dataclasses import replace

from leastwise.arrays import Floats
from leastwise.selection.choice import MATERIAL
from leastwise.selection.far_out import FarCell, far_cells, suspect_columns
from leastwise.selection.folds import Fold
from leastwise.solvers.losses import Loss

_FAR_DEVIATIONS = 15
_LATEST_FOLD_MARGIN = 0.01


def deciding_cells(training: Fold, target_only: bool = False) -> list[FarCell]:
    """The cells that lie far enough out to sway a search."""
    # In a long table, a cell must also hold a hundredth of its column's variance to matter.
    reach = max(_FAR_DEVIATIONS, training.encoding.marginals.rows**0.5 / 10)
    suspects = suspect_columns(training, reach)
    if target_only:
        suspects = suspects[suspects == training.encoding.basis.layout.target]
    return far_cells(training, suspects, reach)


def cells_to_guard_against(
    training: Fold, scores: Floats, loss: Loss, rule: str | None
) -> list[FarCell]:
    """As `deciding_cells`, but without a look at the rows where the scores show no need."""
    means = scores.sum(axis=0)
    # Under squared loss, a far-out feature costs the other rows no more than the λ that it brings
    # about seems to gain over the weakest.
    is_harmless = loss.name == "mse" and rule != "1se" and means[0] <= (1 + MATERIAL) * means.min()
    if len(means) < 2 or (is_harmless and not deciding_cells(training, target_only=True)):
        return []
    return deciding_cells(training)


def latest_margin(training: Fold) -> float | None:
    """See `Guards`. In a short fold, one row's luck is worth more than the usual margin."""
    plan, rows = training.dataset.plan, training.encoding.marginals.rows
    return max(_LATEST_FOLD_MARGIN, plan.runs / rows) if plan.in_time else None


def training_margin(training: Fold) -> float | None:
    """See `Guards`: about what terms of pure noise gain on the rows that they were fitted to.

    None where a model's own rows say little about new ones.
    """
    dataset, terms = training.dataset, len(training.encoding.terms)
    rows = training.encoding.marginals.rows
    if not dataset.is_shuffled or dataset.copies or 2 * terms > rows:
        return None
    return max(MATERIAL, terms / (rows - terms) / 2)


def without_inflated_scales(fold: Fold) -> Fold:
    """The fold, with any column that far-out cells have more than doubled scaled by its other rows.

    A logistic fit shrugs at a far-out cell on the right side of its boundary. But on the inflated
    scale the other rows need a huge weight, which the weakest ridge would take away.
    """
    encoding, reach = fold.encoding, max(_FAR_DEVIATIONS, (3 * fold.encoding.marginals.rows) ** 0.5)
    cells = far_cells(fold, suspect_columns(fold, reach, even_sparse=True), reach)
    if not cells:
        return fold
    inverse_scale = encoding.inverse_scale.copy()
    for cell in cells:
        inverse_scale[encoding.terms == cell.column] = 1 / cell.spread
    return fold.with_encoding(replace(encoding, inverse_scale=inverse_scale))
