"""Full-batch gradient descent on rows held in memory, for any loss and all strengths at once."""

import numpy as np

from leastwise.arrays import Floats
from leastwise.progress import report_progress
from leastwise.solvers.descent import NAME, TOLERANCE, Schedule
from leastwise.solvers.losses import Loss
from leastwise.solvers.matrix import Matrix
from leastwise.solvers.path import Descent, Path
from leastwise.solvers.penalty import Strengths, shrunk

MOST_EPOCHS = 10_000
# At a kink the gradient never shrinks, so the step must: to this share, over the epochs.
_KINK_EPOCHS = 3_000
_KINK_DECAY = 1e-7


def descend_rows(matrix: Matrix, loss: Loss, strengths: Strengths, schedule: Schedule) -> Path:
    steepest = _largest_eigenvalue(matrix)
    most = schedule.epochs or (_KINK_EPOCHS if loss.has_kink else MOST_EPOCHS)
    decay = 1.0
    if loss.has_kink and schedule.rate is None:
        reach = float(matrix.weights @ matrix.y**2) ** 0.5 or 1.0
        rates, decay = 1 / (steepest / reach + strengths.l2), _KINK_DECAY ** (1 / most)
    else:
        # Outside its bend a robust loss has a bounded slope, so only the ridge can run away.
        bend = {"mse": 1.0, "huber": 1.0, "logistic": 0.25}.get(loss.name, 0.0)
        rates = schedule.rates(bend * steepest + strengths.l2)
    stop = 0.0 if schedule.epochs or loss.has_kink else TOLERANCE * matrix.target_scale

    def run(picked: slice, trace: list[Floats] | None) -> tuple[Floats, int]:
        rate, l1, l2 = (each[picked, None] for each in (rates, strengths.l1, strengths.l2))
        weights = np.zeros((len(rate), matrix.terms + 1))
        live = np.arange(len(rate))
        for epoch in range(most):
            report_progress("Descending", epoch, most, "epochs")
            old, step = weights[live], rate[live] * decay**epoch
            pulls = loss.pulls(matrix.y, matrix.times(old), matrix.weights)
            new = old + step * matrix.sums(matrix.weights * pulls)
            new[:, 1:] = shrunk(new[:, 1:] - step * l2[live] * old[:, 1:], step * l1[live])
            weights[live] = new
            if trace is not None:
                trace.append(new[0])
            live = live[np.abs(new - old).max(axis=1) >= step[:, 0] * stop]
            if not len(live):
                break
        return weights, epoch + 1

    def trace() -> Floats:
        traced = [np.zeros(matrix.terms + 1)]
        run(slice(-1, None), traced)
        return np.array(traced)

    weights, epochs = run(slice(None), None)
    return Path.exact(weights, NAME)._replace(descent=Descent(float(rates[-1]), epochs, trace))


def _largest_eigenvalue(matrix: Matrix) -> float:
    if matrix.terms <= 500:
        return float(np.linalg.eigvalsh(matrix.gram(matrix.weights))[-1])
    from scipy.sparse.linalg import LinearOperator, eigsh

    size = matrix.terms + 1
    gram = LinearOperator((size, size), lambda v: matrix.sums(matrix.weights * matrix.times(v)))
    return float(eigsh(gram, 1, v0=np.ones(size), return_eigenvectors=False)[0])
