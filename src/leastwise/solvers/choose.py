"""The one place that decides how a problem is solved, by the estimated cost of each way.

The estimates are in seconds on an ordinary two-core machine. Only their ratios matter, and where
two are close, either choice will do.
"""

from enum import Enum
from typing import NamedTuple

from leastwise.errors import InputError
from leastwise.linalg.block_gram import Division
from leastwise.linalg.stack import Stack
from leastwise.losses import KinkedLoss, Loss, SmoothLoss
from leastwise.solvers.forms import Form

# The largest matrix that is written out and factored.
WIDEST_DENSE = 6_000
# Up to this width, a fit with no penalty is given even to more terms than rows.
_ALWAYS_UNPENALISED = 600

# One operation in a matrix product, and in a factorisation; one pass over a dense cell, and over a
# sparse one; and one step of an algorithm that is written in NumPy.
_PRODUCT, _FACTORING, _CELL, _STORED_CELL, _STEP = 1.5e-11, 5e-11, 1e-9, 1.2e-9, 1e-4
# Written-out cross-products explain more, so they are worth this many times another way's cost,
# and these seconds besides.
_DENSE_PREFERENCE, _DENSE_ALLOWANCE = 1.3, 0.01
_LOADING = 0.4  # Numba
_ITERATIONS = 40
_NEWTON_STEPS = 3


class Reduction(Enum):
    """How a problem with very many terms is made small."""

    NONE = ""
    DUAL = "in the dual form"
    WORKING_SETS = "on working sets"


class Shape(NamedTuple):
    rows: int
    stack: Stack
    stored_cells: int | None  # of sparse numbers
    training_sets: int
    threads: int


class Task(NamedTuple):
    loss: Loss
    values: int  # of λ, roughly
    selects: bool  # whether the penalty has an L1 part
    needs_unpenalised: bool
    descends: bool
    has_rules: bool = False  # signs, or terms that the penalty spares
    absorbed: int = 0  # the slots of fixed effects


class Plan(NamedTuple):
    form: Form  # ROWS takes no moments at all
    streams: bool  # or else every row is held in memory
    reduction: Reduction
    memory: float  # bytes
    reason: str


ON_ROWS = Plan(Form.ROWS, False, Reduction.NONE, 0.0, "")


def allows_no_penalty(rows: int, stack: Stack, loss: Loss) -> bool:
    return stack.width <= min(WIDEST_DENSE // loss.outputs, max(rows, _ALWAYS_UNPENALISED))


def make_plan(shape: Shape, task: Task, settled: Form | None = None) -> Plan:
    """The form is `settled` if the rows have already been summarised."""
    costs = {settled: 0.0} if settled else _costs(shape, task)
    if Form.DENSE in costs:
        costs[Form.DENSE] = costs[Form.DENSE] / _DENSE_PREFERENCE - _DENSE_ALLOWANCE
    form = min(costs, key=costs.__getitem__)
    by_scan = isinstance(task.loss, SmoothLoss) and (task.loss.is_quadratic or not task.descends)
    streams = (by_scan and form is not Form.ROWS) or task.loss.outputs > 1
    reduction = Reduction.NONE if streams or task.descends else _reduction(shape, task, form)
    rivals = " or ".join(other.value for other in costs if other is not form)
    reason = f"estimated to be quicker than {rivals}" if rivals else "the only way that suits"
    held = "in one pass" if task.loss.is_quadratic else "in passes over the rows"
    return Plan(
        form=form,
        streams=streams,
        reduction=reduction,
        memory=_moments_memory(shape, form) + (0 if streams else _rows_memory(shape, form)),
        reason=f"It works on {form.value}, {held if streams else 'in memory'}: {reason}.",
    )


def _costs(shape: Shape, task: Task) -> dict[Form, float]:
    """Of each form that can serve."""
    stack, costs = shape.stack, {}
    if task.absorbed and stack.width - task.absorbed > WIDEST_DENSE:
        raise InputError(
            f"Beside fixed effects there may be at most {WIDEST_DENSE:,} terms. Absorb the large "
            "categories too."
        )
    if task.absorbed:
        return {Form.BLOCKS: 0.0}
    if task.needs_unpenalised and allows_no_penalty(shape.rows, stack, task.loss):
        return {Form.DENSE: 0.0}
    if task.needs_unpenalised and not task.descends:
        raise InputError(
            f"With about {stack.width:,} terms a penalty is needed: an unpenalised fit takes fewer "
            f"terms than rows, and at most {WIDEST_DENSE // task.loss.outputs:,}. Use --penalty l2 "
            "or l1, with λ above 0."
        )
    if stack.width <= WIDEST_DENSE and not task.needs_unpenalised:
        costs[Form.DENSE] = _dense_cost(shape, task)
    if stack.categories and stack.dense <= WIDEST_DENSE and not task.descends:
        is_direct = not Division.of(stack).middle
        # An interior point's systems are too ill-conditioned to iterate on.
        if is_direct or not isinstance(task.loss, KinkedLoss):
            costs[Form.BLOCKS] = _blocks_cost(shape, task)
    # Rows are held only for the sake of many numbers, so that a long table always streams.
    if not costs or shape.stored_cells is not None or stack.dense > shape.rows / 2:
        costs[Form.ROWS] = _rows_cost(shape, task)
    return costs


def _solves(task: Task) -> float:
    """How many linear systems a path takes."""
    if isinstance(task.loss, KinkedLoss):
        return 25.0 * task.values
    return task.values * (1.0 if task.loss.is_quadratic else _NEWTON_STEPS)


def _scan_cost(shape: Shape) -> float:
    """Of taking the dense part's cross-products."""
    if shape.stored_cells is None:
        return shape.rows * shape.stack.dense**2 * _PRODUCT
    return 10 * shape.stored_cells**2 / shape.rows * _STORED_CELL


def _dense_cost(shape: Shape, task: Task) -> float:
    width = shape.stack.width
    # Merging, scaling and explaining each training set.
    each_set = 40 * width**2 * _CELL + 3 * width**3 * _FACTORING
    if not task.loss.is_quadratic or task.has_rules:
        each_set += _solves(task) * (width**3 / 3 * _FACTORING + 6 * width**2 * _CELL + _STEP)
        each_set += task.values * _scan_cost(shape) * (not task.loss.is_quadratic)
    elif task.selects:
        each_set += task.values * width**2 * _CELL
    start_up = min(homotopy_cost(width, shape.training_sets), _LOADING) if task.selects else 0
    return start_up + _scan_cost(shape) + shape.training_sets * each_set


def _blocks_cost(shape: Shape, task: Task) -> float:
    stack, division = shape.stack, Division.of(shape.stack)
    front, largest = division.front_size(stack), max(stack.slot_counts)
    each_solve = largest * front * (front * _PRODUCT + 3 * _CELL) + front**3 * _FACTORING
    if division.middle:
        pairs = min(shape.rows * len(stack.categories) ** 2, stack.slots**2)
        each_solve += _ITERATIONS * (pairs * _CELL / 2 + stack.slots * front * _CELL)
    if task.selects or not task.loss.is_quadratic:
        each_solve += 3 * _STEP * (1 + _ITERATIONS / 4 * bool(division.middle))
    solves = _solves(task) * (1.5 if task.selects else 1) + min(stack.number_count, 50)
    each_set = solves * each_solve + 25 * stack.dense**2 * _CELL + 15 * _STEP
    if not task.loss.is_quadratic:
        each_set += _solves(task) * _scan_cost(shape)
    return _scan_cost(shape) + shape.training_sets * each_set


def _cells_cost(shape: Shape) -> float:
    """Of one product with the design."""
    if shape.stored_cells is not None:
        return shape.stored_cells * _STORED_CELL + shape.rows * _CELL
    return shape.rows * (shape.stack.dense * _CELL / 2 + len(shape.stack.categories) * _STORED_CELL)


def _dual_cost(shape: Shape, task: Task) -> float:
    rows = shape.rows
    each_solve = 0 if task.loss.is_quadratic else rows**3 * _FACTORING + _STEP
    kernel = rows * _cells_cost(shape) * (1 if shape.stored_cells is not None else 0.02)
    return kernel + 4 * rows**3 * _FACTORING + _solves(task) * each_solve


def _iterative_cost(shape: Shape, task: Task) -> float:
    passes = _ITERATIONS * (
        1 if task.loss.is_quadratic and not task.has_rules else _solves(task) / 3
    )
    return passes * (2 * _cells_cost(shape) + _STEP)


def _rows_cost(shape: Shape, task: Task) -> float:
    if task.selects:
        each_set = _solves(task) * (6 * _cells_cost(shape) + 3 * _STEP)
    elif _reduction(shape, task, Form.ROWS) is Reduction.DUAL:
        each_set = _dual_cost(shape, task)
    elif isinstance(task.loss, KinkedLoss):
        each_set = _dense_cost(shape, task)
    else:
        each_set = _iterative_cost(shape, task)
    return shape.training_sets * (each_set + 20 * _cells_cost(shape) + 20 * _STEP)


def _reduction(shape: Shape, task: Task, form: Form) -> Reduction:
    is_wide = shape.stack.width > shape.rows
    if form is Form.BLOCKS or task.needs_unpenalised:
        return Reduction.NONE
    if task.selects:
        has_many = form is Form.ROWS or (is_wide and shape.stack.width > 150)
        return Reduction.WORKING_SETS if has_many else Reduction.NONE
    if not is_wide or shape.rows > WIDEST_DENSE or task.has_rules:
        return Reduction.NONE
    # An interior point cannot iterate.
    may_iterate = form is Form.ROWS and not isinstance(task.loss, KinkedLoss)
    is_quicker = may_iterate and _iterative_cost(shape, task) < _dual_cost(shape, task)
    return Reduction.NONE if is_quicker else Reduction.DUAL


def _moments_memory(shape: Shape, form: Form) -> float:
    stack, sets = shape.stack, shape.training_sets
    if form is Form.ROWS:
        return 0.0
    summaries = 4 * sets * stack.dense**2 + 3 * sets * stack.slots * stack.dense
    return 8.0 * (summaries + (stack.width**2 * 14 if form is Form.DENSE else 0))


def _rows_memory(shape: Shape, form: Form) -> float:
    stack, copies = shape.stack, min(shape.threads, shape.training_sets)
    cells = min(stack.width, 3 * stack.dense + 100 + 3 * len(stack.categories))
    per_row = 40 * copies + (cells * (1 + 2 * copies) if shape.stored_cells is None else 0)
    return 8.0 * shape.rows * per_row


def working_set_form(stored_cells: int | None, width: int, loss: Loss) -> Form:
    """For the columns of one working set."""
    if stored_cells is None or isinstance(loss, KinkedLoss):
        return Form.DENSE
    written_out = width**3 / 6 * _FACTORING + 20 * width**2 * _CELL
    return (
        Form.DENSE
        if written_out < _ITERATIONS * stored_cells * _STORED_CELL + 30 * _STEP
        else Form.ROWS
    )


def homotopy_cost(width: int, count: int) -> float:
    """Of following `count` lasso paths together."""
    return 1.3 * width * (_STEP / 2 + 2.5 * count * width**2 * _CELL)


def active_set_cost(width: int, values: int) -> float:
    return 3 * values * (_STEP + width**3 / 6 * _FACTORING + 3 * width**2 * _CELL)


def is_ridge_iterated(width: int, values: int) -> bool:
    """Whether products with a written-out Gram matrix are worth trying before it is factored."""
    factoring = min(values / 3, 4) * width**3 * _FACTORING
    return 3 * _ITERATIONS * (_STEP / 2 + width**2 * _CELL / 4) < factoring
