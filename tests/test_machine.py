"""Containers, BLAS's threads and Numba's cache."""

import os
import subprocess
import sys

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from leastwise import limits, machine
from leastwise.errors import InputError
from leastwise.scan import Threads, blas_threads, thread_limit

GB = 10**9
VERSION_2 = {
    "cgroup": "0::/pod/job\n",
    "fs/pod/job/cpu.max": "max 100000\n",
    "fs/pod/job/memory.max": "max\n",
    "fs/pod/job/memory.current": "5\n",
    "fs/pod/cpu.max": "250000 100000\n",
    "fs/pod/memory.max": f"{GB}\n",
    "fs/pod/memory.current": f"{9 * GB // 10}\n",
    "fs/pod/memory.stat": f"anon 7\nactive_file {GB // 10}\ninactive_file {GB // 5}\n",
}
# Docker mounts the container's own group as the root, but names it as the host does.
VERSION_1 = {
    "cgroup": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n1:name=systemd:/\n",
    "fs/cpu/cpu.cfs_quota_us": "250000\n",
    "fs/cpu/cpu.cfs_period_us": "100000\n",
    "fs/memory/memory.limit_in_bytes": f"{GB}\n",
    "fs/memory/memory.usage_in_bytes": f"{9 * GB // 10}\n",
    "fs/memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {3 * GB // 10}\n",
}


def blas_counts():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def output_of(script, **environment):
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, text=True, env=os.environ | environment).strip()


@pytest.fixture
def host(tmp_path, monkeypatch):
    """One of 64 cores, whose control groups are the files in `tmp_path`."""
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(machine, "CONTROL_GROUPS", tmp_path / "fs")
    monkeypatch.setattr(machine, "visible_cores", lambda: 64)
    monkeypatch.setattr(machine, "core_quota", machine.core_quota.__wrapped__)
    monkeypatch.setattr(machine, "_ASKED_THREADS", "")
    return tmp_path


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_a_containers_limits_are_the_machines(host, files):
    assert Threads().count == 64
    for name, text in files.items():
        (host / name).parent.mkdir(parents=True, exist_ok=True)
        (host / name).write_text(text)
    assert Threads().count == 3
    with thread_limit(None):
        assert blas_counts() == {3}
    limits.require_memory(0.39 * GB, "This", "")
    with pytest.raises(InputError, match=r"0\.4 GB is free"):
        limits.require_memory(0.41 * GB, "This", "")


def test_overlapping_limits_end_in_any_order_and_leave_blas_as_found():
    import scipy.linalg  # noqa: F401

    with threadpool_limits(3):
        first, second = blas_threads(1), blas_threads(2)
        first.__enter__()
        second.__enter__()
        assert blas_counts() == {1}
        first.__exit__(None, None, None)
        assert blas_counts() == {2}
        second.__exit__(None, None, None)
        assert blas_counts() == {3}


def test_scipys_own_blas_is_limited_though_it_loads_in_mid_fit():
    script = """
import numpy, threadpoolctl, leastwise as lw
from leastwise.progress import watched_by
seen = set()
def look(*_):
    import scipy.linalg
    seen.update(each["num_threads"] for each in threadpoolctl.threadpool_info())
with watched_by(look):
    lw.fit(numpy.random.rand(30, 2), numpy.arange(30), threads=1)
print(seen, len({each["num_threads"] for each in threadpoolctl.threadpool_info()}))
"""
    assert output_of(script) == "{1} 1"


def test_omp_num_threads_is_obeyed():
    script = "from leastwise.scan import Threads; print(Threads().count, Threads(2).count)"
    assert output_of(script, OMP_NUM_THREADS="1,4") == "1 2"


def successor(number):
    return number + 1


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_broken_numba_cache_only_costs_a_compilation(tmp_path, monkeypatch, suffix):
    import numba

    from leastwise.compiled import Kernel

    def run():
        return Kernel(successor).for_work(1e9)(1)

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert run() == 2
    [file] = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(b"")
    assert (run(), run()) == (2, 2)
    assert file.stat().st_size > 0
    file.unlink()
    file.mkdir()  # which not even root can read or replace
    assert run() == 2


@pytest.fixture(autouse=True)
def _blas_as_users_have_it(monkeypatch):
    """In the processes that these tests start."""
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
