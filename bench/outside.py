"""Peers that may not be installed. One in another process times only its fit, and prints JSON."""

import functools
import importlib.util
import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

_SCRIPTS = Path(__file__).resolve().parent / "peers"
_RSCRIPT = os.environ.get("LEASTWISE_BENCH_RSCRIPT") or shutil.which("Rscript")
_ADELIE = os.environ.get("LEASTWISE_BENCH_ADELIE_PYTHON")
_GLUM = os.environ.get("LEASTWISE_BENCH_GLUM_PYTHON", sys.executable)
# Each peer's interpreter, its script, and the arguments that only load it.
_PEERS = {
    "glmnet": (_RSCRIPT, "glmnet.R", ("-e", "library(glmnet)")),
    "sparse glmnet": (_RSCRIPT, "sparse_glmnet.R", ("-e", "library(glmnet)")),
    "glmnet families": (_RSCRIPT, "families.R", ("-e", "library(glmnet)")),
    "quantreg pfn": (_RSCRIPT, "quantreg.R", ("-e", "library(quantreg)")),
    "mgcv bam": (_RSCRIPT, "bam.R", ("-e", "library(mgcv)")),
    "fixest": (_RSCRIPT, "fixest.R", ("-e", "library(fixest)")),
    "adelie": (_ADELIE, "adelie_cv.py", ("-c", "import adelie")),
}
not_found = set()


def module(name):
    """A Python peer, or None if it is not installed."""
    if importlib.util.find_spec(name) is None:
        not_found.add(name)
        return None
    return importlib.import_module(name)


@functools.cache
def has_glum():
    is_found = not subprocess.run([_GLUM, "-c", "import glum"], capture_output=True).returncode
    not_found.update([] if is_found else ["glum"])
    return is_found


def glum(settings, is_timed=True, **data):
    """Its seconds and weights, intercept first. With `cv` among the settings, it searches."""
    done = subprocess.run(
        [_GLUM, _SCRIPTS / "glum_fit.py"],
        input=pickle.dumps((settings, data, is_timed)),
        stdout=subprocess.PIPE,
        check=True,
    )
    answer = json.loads(done.stdout.splitlines()[-1])
    return answer["seconds"], np.array(answer["weights"])


def run(name, X, **vectors):
    """The peer's seconds and weights (intercept first), or None if it is not installed.

    One that is installed and fails stops the benchmark.
    """
    program, script, probe = _PEERS[name]
    if not program or subprocess.run([program, *probe], capture_output=True).returncode:
        not_found.add(name)
        return None
    with tempfile.TemporaryDirectory() as folder:
        for label, values in {"X": X, **vectors}.items():
            np.asarray(values, dtype=float).T.tofile(Path(folder, label))
        environment = os.environ | {"PEER_COMMON": _SCRIPTS / "common.R"}
        if name in ("mgcv bam", "fixest"):
            environment["OPENBLAS_NUM_THREADS"] = "1"  # it has threads of its own
        done = subprocess.run(
            [program, _SCRIPTS / script],
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            check=True,
        )
    answer = json.loads(done.stdout.splitlines()[-1])
    return answer["seconds"], np.array(answer["weights"])
