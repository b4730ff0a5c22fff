"""Running a function over every part of a table, on threads or on a cluster."""

from leastwise.scan.executor import Executor
from leastwise.scan.threads import Threads, blas_threads

__all__ = ["Executor", "Threads", "blas_threads"]
