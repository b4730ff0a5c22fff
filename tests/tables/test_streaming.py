import csv
import errno
import io
import random
import tempfile

import polars as pl
import pytest
from tables.reading import cells, column, contents, read, roles

from leastwise.errors import InputError
from leastwise.progress import watched_by
from leastwise.tables import store

pytestmark = pytest.mark.usefixtures("in_small_pieces")

ROWS = 600


def as_csv(**columns):
    text = io.StringIO()
    csv.writer(text).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return text.getvalue()


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_blocks_and_spilling_change_nothing(saved, threads, encoding):
    columns = {
        "x": [row / 8 if row % 7 else None for row in range(ROWS)],
        "note": [['a "b"\nc', "d,e", "é"][row % 3] for row in range(ROWS - 1)] + ["last"],
        "late": [None] * (ROWS - 2) + ["p", "q"],
    }
    table = read(saved(as_csv(**columns).encode(encoding)), threads=threads)
    assert len(table.parts) > 2
    assert contents(table) == columns
    assert [each.missing for each in table.columns] == [86, 0, ROWS - 2]


@pytest.mark.parametrize("seed", range(4))
def test_inch_marks_and_cells_of_several_lines_are_told_apart_in_every_block(saved, seed):
    written = {'5" tv': '5" tv', "a\nb": '"a\nb"', 'c,"\n"d': '"c,""\n""d"', "e": "e", "f,": '"f,"'}
    notes = random.Random(seed).choices(list(written), k=ROWS)
    rows = "".join(f"{row},{written[note]},1\n" for row, note in enumerate(notes))
    assert cells(read(saved("x,note,y\n" + rows)), "note") == notes


def test_a_second_table_in_mid_file_is_named(saved):
    rows = "".join(f"{row},{row}\n" for row in range(ROWS))
    with pytest.raises(InputError, match=r'Row 601 .* begins another table, at "c, d"'):
        read(saved(f"a,b\n{rows}\nc,d\n{rows}"))


def test_a_late_cell_changes_the_role_of_earlier_ones(saved):
    rooms = ["01", "2"] * (ROWS // 2) + ["3+"]
    price = ["1.500"] * ROWS + ["2.000,5"]
    table = read(saved(as_csv(rooms=rooms, price=price, y=range(ROWS + 1))))
    assert cells(table, "rooms") == rooms
    assert cells(table, "price") == [1500] * ROWS + [2000.5]


def test_a_run_of_none_stays_a_level(saved):
    table = read(saved(as_csv(wall=["None"] * ROWS + ["Brick"], y=range(ROWS + 1))))
    assert (column(table, "wall").levels, column(table, "wall").missing) == (("Brick", "None"), 0)


def test_an_id_that_repeats_across_blocks_is_no_identifier(saved):
    table = read(saved(as_csv(id=[row % 300 for row in range(ROWS)], key=range(ROWS))))
    assert roles(table) == {"id": "number", "key": "unused"}


@pytest.mark.parametrize(("cell", "cause"), [("oops", '"oops" in row 501'), ("1,2", "Row 501 has")])
def test_rows_are_numbered_across_blocks(saved, cell, cause):
    lines = [f"{row},{cell if row == 500 else row}\n\n" for row in range(ROWS)]
    with pytest.raises(InputError, match=cause):
        read(saved("a,b\n" + "".join(lines)))


def test_progress_runs_to_the_end_of_the_file(saved):
    path, seen = saved(as_csv(a=range(ROWS), b=range(ROWS))), []
    with watched_by(lambda task, done, total, unit: seen.append((done, total, unit))):
        read(path)
    assert len(seen) > 2
    assert seen[-1] == (path.stat().st_size, path.stat().st_size, "bytes")


def test_a_file_that_changes_while_it_is_read_is_refused(saved):
    path = saved(as_csv(a=range(ROWS), b=range(ROWS)))
    with (
        watched_by(lambda *_: path.write_text("a,b\n1,2\n")),
        pytest.raises(InputError, match="changed while it was being read"),
    ):
        read(path)


def test_later_scans_need_neither_the_file_nor_a_named_copy(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    path = saved(as_csv(a=range(ROWS), b=range(ROWS)))
    table = read(path)
    path.unlink()
    assert not list(tmp_path.iterdir())
    assert cells(table, "b") == list(range(ROWS))


def test_a_full_disk_is_explained(saved, monkeypatch):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(store, "nameless_file", lambda _: Full())
    with pytest.raises(InputError, match=r"No space left on device.*TMPDIR"):
        read(saved(as_csv(a=range(ROWS), b=range(ROWS))))


@pytest.mark.parametrize("temporary", [tempfile.TemporaryFile, tempfile.NamedTemporaryFile])
@pytest.mark.parametrize("writer", ["write_csv", "write_ndjson", "write_parquet"])
def test_standard_input_is_read_where_temporary_files_have_names_too(
    monkeypatch, temporary, writer
):
    columns, piped = {"a": list(range(ROWS)), "b": ["p", "q"] * (ROWS // 2)}, io.BytesIO()
    getattr(pl.DataFrame(columns), writer)(piped)
    piped.seek(0)
    monkeypatch.setattr(tempfile, "TemporaryFile", temporary)  # the second, on Windows
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(piped))
    assert contents(read("-")) == columns
