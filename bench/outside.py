"""Peers that may not be installed. One in another process times only its fit, and prints JSON."""

import importlib.util
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

_SCRIPTS = Path(__file__).resolve().parent / "peers"
_RSCRIPT = os.environ.get("LEASTWISE_BENCH_RSCRIPT") or shutil.which("Rscript")
_ADELIE = os.environ.get("LEASTWISE_BENCH_ADELIE_PYTHON")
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
