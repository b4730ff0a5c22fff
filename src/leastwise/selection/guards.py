"""Finding out what a search must be guarded against."""

from leastwise.arrays import Floats
from leastwise.losses import Loss
from leastwise.selection.choice import MATERIAL
from leastwise.training.far_out import FAR_DEVIATIONS, TARGET, FarCell, far_cells, suspect_columns
from leastwise.training.folds import Fold

_LATEST_FOLD_MARGIN = 0.01


def deciding_cells(training: Fold, target_only: bool = False) -> list[FarCell]:
    """The cells that lie far enough out to sway a search."""
    # In a long table, a cell must also hold a hundredth of its column's variance to matter.
    reach = max(FAR_DEVIATIONS, training.encoding.rows**0.5 / 10)
    suspects = suspect_columns(training, reach)
    return far_cells(training, suspects[suspects == TARGET] if target_only else suspects, reach)


def cells_to_guard_against(training: Fold, scores: Floats, loss: Loss, rule: str) -> list[FarCell]:
    """As `deciding_cells`, but without a look at the rows where the scores show no need."""
    means = scores.sum(axis=0)
    # Under squared loss, a far-out feature costs the other rows no more than the λ that it brings
    # about seems to gain over the weakest.
    is_harmless = loss.is_quadratic and rule != "1se" and means[0] <= (1 + MATERIAL) * means.min()
    if len(means) < 2 or (is_harmless and not deciding_cells(training, target_only=True)):
        return []
    return deciding_cells(training)


def latest_margin(training: Fold) -> float | None:
    """See `Guards`. In a short fold, one row's luck is worth more than the usual margin."""
    partition, rows = training.dataset.partition, training.encoding.rows
    return max(_LATEST_FOLD_MARGIN, partition.runs / rows) if partition.in_time else None


def training_margin(training: Fold, loss: Loss) -> float | None:
    """See `Guards`: about what terms of pure noise gain on the rows that they were fitted to.

    None where a model's own rows say little about new ones.
    """
    dataset, terms = training.dataset, len(training.encoding.terms)
    rows = training.encoding.rows
    # Classes may be separable, and then the weakest penalty scores almost 0 there.
    if loss.models_classes or not dataset.is_shuffled or dataset.copies or 2 * terms > rows:
        return None
    return max(MATERIAL, terms / (rows - terms) / 2)
