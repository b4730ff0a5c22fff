"""One fit, from options to outcome."""

import contextlib

from leastwise.fitting.descent import describe_descent
from leastwise.fitting.describing import gather_evidence, straight_outcome
from leastwise.fitting.flexible import flexible_outcome
from leastwise.fitting.outcome import Outcome
from leastwise.fitting.session import Session
from leastwise.fitting.training import train
from leastwise.options import Options
from leastwise.scan import blas_threads, thread_limit
from leastwise.training.trainer import Trainer

# Up to this width, solving is small beside the scans.
_SCANS_DOMINATE = 2000
# A solver that holds its rows gains little from BLAS's threads up to this one.
_NARROW = 100
_SMALL_STEPS = 250


def fit(session: Session, given: Options) -> Outcome:
    with contextlib.ExitStack() as stack:
        stack.enter_context(thread_limit(given.threads))
        trainer = session.prepare(given)
        stack.callback(trainer.rows.release)
        if _is_mostly_scans(trainer) or _is_many_small_steps(trainer):
            # After any product, BLAS's own threads spin for a while on the cores that scans need.
            stack.enter_context(blas_threads(1))
        if trainer.plan.streams and not trainer.loss.is_quadratic:
            stack.enter_context(trainer.summaries.dataset.main.keeping_pieces())
        training = train(trainer)
        if given.flexible:
            return flexible_outcome(given, training)
        descent, shortfall = describe_descent(training)
        return straight_outcome(training, gather_evidence(given, training, shortfall), descent)


def _is_many_small_steps(trainer: Trainer) -> bool:
    """Waking BLAS's threads for each of Newton's steps would cost more than they save."""
    is_narrow = trainer.summaries.bases.widest.dense < _SMALL_STEPS
    return is_narrow and trainer.plan.streams and not trainer.loss.is_quadratic


def _is_mostly_scans(trainer: Trainer) -> bool:
    summaries = trainer.summaries
    is_long = len(summaries.dataset.main.table.parts) > 1
    return is_long and summaries.bases.widest.dense < (
        _SCANS_DOMINATE if trainer.plan.streams else _NARROW
    )
