import csv
import io
import json
from operator import add

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from tables.reading import like, read

from leastwise.cli import inspect_command
from leastwise.errors import InputError
from leastwise.tables import ReadSettings, csv_text, inspect_table, write_rows


def doubled(batch, _):
    return {"prediction": 2 * batch.numbers(np.array([0]))[:, 0]}, batch.size


@pytest.fixture
def trained():
    return read({"x": [1.0, 2.0]})


def test_every_row_is_written_in_order_beside_its_kept_cells(
    saved, trained, in_small_pieces, capsys
):
    path = saved("id,x\n" + "".join(f"{row:04},{row}.50\n" for row in range(500)))
    assert write_rows(like(path, trained, keep=("ID", "x")), doubled, add, None) == 500
    expected = [[f"{row:04}", f"{row}.50", str(2 * row + 1)] for row in range(500)]
    assert list(csv.reader(io.StringIO(capsys.readouterr().out))) == [
        ["id", "x", "prediction"],
        *expected,
    ]


def test_parquet_keeps_the_types_of_kept_columns(tmp_path, trained, in_small_pieces):
    frame = pd.DataFrame({"id": range(500), "x": 1.5, "prediction": "old"})
    table = like(frame, trained, keep=("id", "prediction"))
    write_rows(table, doubled, add, tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == {
        "id": list(range(500)),
        "prediction_input": ["old"] * 500,
        "prediction": [3.0] * 500,
    }


def test_no_rows_give_a_header(saved, trained, capsys):
    write_rows(like(saved("id,x\n"), trained, keep=("id",)), doubled, add, None)
    assert capsys.readouterr().out == "id,prediction\n"


def test_text_cannot_run_as_a_formula():
    texts = ["=1+1", "@SUM(A1)", " +A1", "-2+3", "-2.5", "a;=b", 'say "hi",\nthen']
    written = csv_text({"=name": np.array(texts), "n": np.array([-1.5, np.nan, 0, 0, 0, 0, 0])})
    rows = list(csv.reader(io.StringIO(written)))
    assert [row[0] for row in rows] == ["'=name", *(f"'{text}" for text in texts[:4]), *texts[4:]]
    assert [row[1] for row in rows[:3]] == ["n", "-1.5", ""]
    assert '"a;=b"' in written


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_an_interruption_leaves_the_old_output_and_nothing_else(
    tmp_path, trained, in_small_pieces, name
):
    def interrupted(batch, index):
        if index == 2:
            raise KeyboardInterrupt
        return doubled(batch, index)

    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_rows(like(np.ones((1_000, 1)), trained), interrupted, add, tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_input_is_never_written_over(saved, trained):
    path = saved("x,y\n1,2\n")
    with pytest.raises(InputError, match="it is an input"):
        write_rows(like(path, trained), doubled, add, path)


def test_inspect_gives_roles_gaps_ranges_and_levels(saved):
    account = inspect_table(
        saved("a;b;c\n1,5;x;2024-01-31\n;y;2023-05-01\n-3;x;\n"), ReadSettings()
    )
    a, b, c = json.loads(json.dumps(account))["columns"]
    assert (account["rows"], account["reading"]["separator"]) == (3, ";")
    assert (a["role"], a["missing"], a["low"], a["high"]) == ("number", 1, -3, 1.5)
    assert b["levels"] == ["x", "y"]
    assert (c["low"], c["high"]) == ("2023-05-01", "2024-01-31")


def test_inspect_shows_what_a_fit_would_refuse():
    account = inspect_table({"a": [*range(30), "oops"]}, ReadSettings())
    assert account["columns"][0]["role"] == "unused"
    assert '"oops" in row 31' in account["findings"][0]["message"]


def test_inspect_prints_the_users_text_inertly(saved, capsys):
    inspect_command.run(
        saved("[/bold]a,b\n\x1b[2Jx,1\n\x1b[2Jx,2\n"), ReadSettings(), as_json=False
    )
    printed = capsys.readouterr().out
    assert "[/bold]a" in printed
    assert "\\x1b[2Jx" in printed
    assert "\x1b" not in printed
