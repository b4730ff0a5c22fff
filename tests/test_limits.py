"""Each stated limit is refused in a process that has little memory and little time to spare."""

import multiprocessing
import sys
import zipfile
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from support import linear

import leastwise as lw
from leastwise import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")


def thin(rows, columns):
    X = sparse.random_array((rows, columns), density=3 / rows, rng=0, format="csr")
    return X, np.arange(rows, dtype=float)


def endless(rows, columns):
    """A table that takes no memory itself."""
    values = np.random.default_rng(0).normal(size=rows + columns)
    return np.lib.stride_tricks.sliding_window_view(values, columns)[:rows], values[:rows] ** 2


def levels(count):
    codes = np.arange(4 * count) % count
    return {"a": codes.astype(str), "b": codes[::-1].astype(str), "y": np.arange(4.0 * count)}


def long_line(path):
    path.write_text("a,y\n" + "1,2\n3,5\n" * 9 + "7" * 40_000_000 + ",1\n")
    lw.fit(path, "y")


def packed_workbook(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/workbook.xml", "")
        with archive.open("xl/worksheets/sheet1.xml", "w") as sheet:
            for _ in range(110):
                sheet.write(bytes(10_000_000))
    lw.fit(path, "y")


def huge_model(path):
    with path.open("wb") as file:
        file.truncate(100 * limits.MODEL_FILE_BYTES)
    lw.load(path)


CASES = {
    "100,000": lambda _: lw.fit(*thin(50, limits.TERMS + 1)),
    "terms; the limit": lambda _: lw.fit(levels(400), formula="y ~ C(a) * C(b)"),
    "1,000,000": lambda _: lw.fit(*[np.arange(limits.LEVELS + 1.0)] * 2, categorical=["x0"]),
    "--folds must": lambda _: lw.fit(*linear(5000, 2), folds=10**9),
    "--grid must": lambda _: lw.fit(*linear(50, 2), grid=[1, 2, 10**10]),
    "--epochs must": lambda _: lw.fit(*linear(50, 2), solver="gd", epochs=10**12),
    "formula is too large": lambda _: lw.fit(levels(9), formula="y ~ (a + b + c + d)**40"),
    "a penalty is needed": lambda _: lw.fit(*thin(50, 7000), penalty="none"),
    "cannot weigh more": lambda _: lw.fit(*thin(9000, 7000), loss="mae", strength=1, folds=0),
    "Cross-validating .* needs about": lambda _: lw.fit(*endless(9000, 2000), folds=1000),
    "must hold all .* needs about": lambda _: lw.fit(*endless(3_000_000, 100), loss="mae"),
    "history of .* needs about": lambda _: (
        lw.fit(*linear(500, 300), solver="gd", epochs=10**6, strength=1).history
    ),
    "x1. reach a size of .*e\\+200": lambda _: lw.fit(linear(50, 2)[0] * [1, 1e200], range(50)),
    "target.. reach a size of .*e-199": lambda _: lw.fit(range(50), np.arange(50) * 1e-200),
    "16,000,000 bytes": long_line,
    "unpack": packed_workbook,
    "limit for a model file": huge_model,
}


def cap():
    import resource

    import psutil

    lw.fit("example:abalone", "rings", loss="mae")  # so that libraries are already mapped
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2 * 10**9,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (120, 120))


def attempt(words, path):
    CASES[words](path)


@pytest.fixture(scope="module")
def capped():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), cap) as pool:
        yield pool


@pytest.mark.parametrize("words", CASES)
def test_input_past_a_limit_is_refused(words, capped, tmp_path):
    with pytest.raises(lw.InputError, match=words):
        capped.submit(attempt, words, tmp_path / "file").result()
