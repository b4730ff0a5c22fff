"""The cores and memory that this process may use, which in a container are not the host's."""

import functools
import math
import os
from collections.abc import Iterator
from pathlib import Path

lazy import psutil

MEMBERSHIP = Path("/proc/self/cgroup")
CONTROL_GROUPS = Path("/sys/fs/cgroup")
# Read once, as OpenMP does: starting a local Dask cluster sets it in the caller's process too.
_ASKED_THREADS = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()


def visible_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_cores() -> int:
    asked = int(_ASKED_THREADS) if _ASKED_THREADS.isdecimal() else 0
    return int(min(visible_cores(), core_quota(), asked or math.inf))


@functools.cache
def core_quota() -> float:
    """The whole cores that the container's share of processor time amounts to, or infinity."""
    quota = math.inf
    for group in _groups("cpu"):
        words = _words(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(words) == 2 and words[0].isdecimal():
            quota = min(quota, math.ceil(int(words[0]) / int(words[1])))
    return quota


def free_memory() -> float:
    free = [psutil.virtual_memory().available, *_free_in_groups()]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            free.append(cap - process.memory_info().vms)
    return float(max(min(free), 0))


def _free_in_groups() -> Iterator[int]:
    for group in _groups("memory"):
        limit = _words(group, "memory.max", "memory.limit_in_bytes")
        used = _words(group, "memory.current", "memory.usage_in_bytes")
        if limit and used and limit[0].isdecimal():
            words = _words(group, "memory.stat")
            counts = dict(zip(words[::2], words[1::2], strict=True))
            # Cached files count as used, but give way. Version 1 has the totals under other names.
            cached = (
                int(counts.get(f"total_{kind}", counts.get(kind, 0)))
                for kind in ("active_file", "inactive_file")
            )
            yield int(limit[0]) - int(used[0]) + sum(cached)


def _groups(controller: str) -> Iterator[Path]:
    """The folders of the Linux control groups, of either version, that hold this process."""
    for line in _text(MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount, own = CONTROL_GROUPS / (controllers and controller), Path(path.lstrip("/"))
            yield from (mount / folder for folder in (own, *own.parents))


def _words(group: Path, *names: str) -> list[str]:
    return [word for name in names for word in _text(group / name).split()]


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
