"""Peers that run in another process. Each times only its own fit, and prints JSON."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

_SCRIPTS = Path(__file__).resolve().parent / "peers"
_RSCRIPT = os.environ.get("LEASTWISE_BENCH_RSCRIPT") or shutil.which("Rscript")
_PEERS = {
    "glmnet": (_RSCRIPT, "glmnet.R"),
    "quantreg pfn": (_RSCRIPT, "quantreg.R"),
    "adelie": (os.environ.get("LEASTWISE_BENCH_ADELIE_PYTHON"), "adelie_cv.py"),
}
not_found = set()


def run(name, X, **vectors):
    """The peer's seconds and weights (intercept first), or None if it is not installed."""
    program, script = _PEERS[name]
    with tempfile.TemporaryDirectory() as folder:
        for label, values in {"X": X, **vectors}.items():
            np.asarray(values, dtype=float).T.tofile(Path(folder, label))
        command, common = [program, _SCRIPTS / script], {"PEER_COMMON": _SCRIPTS / "common.R"}
        done = program and subprocess.run(
            command, cwd=folder, env=os.environ | common, capture_output=True, text=True
        )
    if not done or done.returncode:
        not_found.add(name)
        return None
    answer = json.loads(done.stdout.splitlines()[-1])
    return answer["seconds"], np.array(answer["weights"])
