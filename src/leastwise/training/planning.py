"""Describing a dataset and its settings to the solvers' planner."""

from leastwise import limits
from leastwise.data.learning import Bases
from leastwise.data.piece import Piece
from leastwise.data.settings import Settings
from leastwise.scan import Threads
from leastwise.solvers.choose import Plan, Shape, Task, make_plan
from leastwise.solvers.forms import Form

_USUAL_VALUES = 30


def plan_for(bases: Bases, settings: Settings) -> Plan:
    """The plan, once it is known to fit in memory."""
    dataset, shape = bases.dataset, _shape(bases, settings)
    plan = make_plan(shape, _task(bases, settings))
    if plan.streams:
        folds = len(dataset.partition.folds)
        work = f"Cross-validating about {shape.stack.width:,} terms in {folds:,} folds"
        remedy = "Use fewer folds or columns, or merge rare levels."
    else:
        work = f"This fit must hold all {dataset.rows:,} rows, which"
        remedy = "Fit a sample of the rows, or use the default loss and solver, which stream."
    # A solver of several classes remembers some steps in each fold, and a block for each class.
    width, classes = shape.stack.width, settings.loss.outputs
    steps = 8.0 * shape.training_sets * (classes - 1) * width * (50 + 3 * min(width, 300))
    limits.require_memory(plan.memory + steps, work, remedy)
    return plan


def exact_plan(bases: Bases, settings: Settings, form: Form) -> Plan:
    """For the exact solvers, on summaries that were made for gradient descent."""
    return make_plan(_shape(bases, settings), _task(bases, settings), form)


def _shape(bases: Bases, settings: Settings) -> Shape:
    dataset = bases.dataset
    return Shape(
        rows=dataset.main.census.rows,
        stack=bases.widest,
        stored_cells=_stored_cells(bases) if dataset.main.table.sparse else None,
        training_sets=len(bases.own),
        threads=Threads(settings.threads).count,
    )


def _task(bases: Bases, settings: Settings) -> Task:
    penalty, recipe = settings.penalty, bases.dataset.schema.recipe
    usual = _USUAL_VALUES * (3 if penalty.selects and settings.loss.is_quadratic else 1)
    return Task(
        loss=settings.loss,
        values=len(settings.strengths) or (int(settings.grid[2]) if settings.grid else usual),
        selects=penalty.selects,
        needs_unpenalised=not penalty.shrinks or 0 in settings.strengths,
        descends=settings.schedule is not None,
        has_rules=bases.dataset.schema.constraints is not None,
        absorbed=sum(len(recipe.inputs[at].levels) for at in recipe.absorbed),
    )


def _stored_cells(bases: Bases) -> int:
    basis = next(iter(bases.sharing))

    def count(piece: Piece) -> int:
        return int(piece.design(basis).numbers.nnz)

    return bases.dataset.main.scan("Counting cells", count, int.__add__)
