"""Model files that a release wrote give the answers that they gave then."""

import json
from pathlib import Path

import pytest
from support import assert_close, quietly

import leastwise as lw

FORMAT_1 = Path(__file__).parent / "format1"
CASES = [json.loads(line) for line in (FORMAT_1 / "answers.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["model"])
def test_a_format_1_file_gives_its_answers_before_and_after_saving_again(case, tmp_path):
    path = FORMAT_1 / case["model"]
    assert json.loads(path.read_text())["version"] == 1
    lw.load(path).save(tmp_path / "again.json")
    for model in (lw.load(path), lw.load(tmp_path / "again.json")):
        answers = quietly(model.answers, FORMAT_1 / case["rows"], case["interval"])
        assert_close({key: each.tolist() for key, each in answers.items()}, case["answers"], 1e-11)
