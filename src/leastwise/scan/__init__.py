"""Running a function over every part of a table, on threads or on a cluster."""

from leastwise.scan.blas import blas_threads, thread_limit
from leastwise.scan.executor import Executor
from leastwise.scan.threads import Threads

__all__ = ["Executor", "Threads", "blas_threads", "thread_limit"]
