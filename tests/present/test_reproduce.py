import json
import shlex

import numpy as np
import pytest
from present.driving import TAG

import leastwise as lw
from leastwise.cli import main
from leastwise.present.reproduce import python_call, shell_command


@pytest.mark.parametrize(
    "options",
    [
        {"features": [TAG, "-dash", "kind"], "reference": {"kind": "</script>"}, "refit": False},
        {"exclude": ['it\'s "$HOME"'], "penalty": "l1", "grid": [1e-5, 1, 7], "na": ["-999"]},
    ],
)
def test_the_command_and_the_call_repeat_the_fit(awkward_csv, options, capsys):
    result = lw.fit(awkward_csv, "=price", **options)
    assert main([*shlex.split(shell_command(result))[1:], "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == result.to_dict()
    names = {}
    exec(python_call(result), names)
    assert names["result"].to_dict() == result.to_dict()


def test_arrays_become_variables_and_have_no_command():
    X, y, weights = np.random.default_rng(0).uniform(size=(3, 60))
    result = lw.fit(X[:, None], y, weights=weights)
    assert shell_command(result) is None
    assert python_call(result).endswith("lw.fit(X, y, weights=weights)")
