import ast
import re
from pathlib import Path

import pytest

import leastwise
from leastwise.options import OPTIONS
from leastwise.present.controls import CONTROLS, ROLES, naming_controls, remedy_text

SOURCE = Path(leastwise.__file__).parent
# The page has no way to give these, so no message about them can reach it.
UNREACHED = {"--test", "--scheduler", "--threads", "--interval", "--of", "--reasons", "--save"}


def reworded(message):
    return "".join(piece.text for piece in naming_controls(message))


def test_every_option_that_a_page_may_give_has_a_control(client):
    assert OPTIONS.keys() - CONTROLS.keys() - ROLES.keys() == {"test", "scheduler", "threads"}
    assert set(re.findall(r'<\w+ [^>]*name="(\w+)"', client.get("").text)) >= CONTROLS.keys()


def test_no_message_keeps_a_flag():
    left = set()
    for path in SOURCE.rglob("*.py"):
        if path.relative_to(SOURCE).parts[0] not in ("cli", "comparing", "present"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    left |= set(
                        re.findall(r"--[a-z][a-z-]*", reworded(node.value.replace('"', "")))
                    )
    assert left <= UNREACHED


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Use --loss mse, or --folds 0.", "Use Loss: squared, or Folds: 0."),
        ("Give --literal -999 (--no-intercept).", "Give Not missing: -999 (Intercept: off)."),
        ("--missing impute keeps them.", "Gaps: impute keeps them."),
        ('"a --na b" has no --weights column.', '"a --na b" has no Row weights column.'),
    ],
)
def test_flags_become_controls_and_the_users_text_stays(message, expected):
    assert reworded(message) == expected


def test_a_remedy_is_worded_for_its_button():
    remedy = {"penalty": "l2", "errors": None, "lags": None}
    assert remedy_text(remedy) == "Set Penalty: ridge (L2) and reset Standard errors and Lags"
