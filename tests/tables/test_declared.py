"""What a frame or file says of its own cells is believed."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from support import PLAIN, by_term
from tables.reading import cells, column, contents, like, messages, read

import leastwise as lw
from leastwise.errors import InputError

DOSES = ["placebo", "low", "high"]
GIVEN = ["low", "high", "placebo"] * 4


@pytest.mark.parametrize(
    "values",
    [
        pd.Categorical(GIVEN, [*DOSES, "unused"], ordered=True),
        pd.Categorical(GIVEN, DOSES),
        pl.Series(GIVEN, dtype=pl.Enum(DOSES)),
    ],
)
def test_the_first_declared_level_is_the_reference(values):
    y = [3 * DOSES.index(dose) + row // 3 for row, dose in enumerate(GIVEN)]
    weights = by_term(lw.fit({"dose": values, "y": y}, "y", **PLAIN))
    assert (weights["dose=low"], weights["dose=high"]) == pytest.approx((3, 6))


@pytest.mark.parametrize(
    "values", [pa.array(GIVEN).dictionary_encode(), pl.Series(GIVEN, dtype=pl.Categorical)]
)
def test_an_order_of_appearance_declares_nothing(values):
    assert column(read({"dose": values}), "dose").levels == ("high", "low", "placebo")


@pytest.mark.parametrize("ordered", [True, False])
def test_the_last_declared_class_is_the_positive_one(tmp_path, ordered):
    outcome = ["control", "control", "case", "control", "case", "case"] * 2
    frame = pd.DataFrame({"x": [*range(6)] * 2})
    frame["y"] = pd.Categorical(outcome, ["control", "case"], ordered=ordered)
    frame.to_parquet(tmp_path / "trial.parquet", row_group_size=2)
    for data in (frame, tmp_path / "trial.parquet"):
        result = lw.fit(data, "y", **PLAIN)
        assert result.model.classes == ("control", "case")
        assert by_term(result)["x"] > 0


def test_a_declared_level_is_no_gap(saved):
    table = read({"region": pd.Categorical(["NA", "EU", None, "NA"])})
    assert (cells(table, "region"), table.columns[0].missing) == (["NA", "EU", None, "NA"], 1)
    new = like(saved("region\nNA\nnull\nEU\n"), table)
    assert (cells(new, "region"), new.columns[0].missing) == (["NA", None, "EU"], 1)


@pytest.mark.parametrize(
    "values",
    [
        pa.array([Decimal("1.125"), None]),
        [Decimal("1.125"), None],
        [1.125, "n/a"],
        [1.125, "2,5"],
    ],
)
def test_a_typed_number_is_not_read_by_the_spelling_of_training(saved, values):
    trained = read(saved("x;y\n1,5;1\n2.000,5;2\n"), features=("x",))
    assert cells(like({"x": values}, trained), "x")[0] == 1.125


def test_a_stray_among_typed_numbers_is_named():
    with pytest.raises(InputError, match=r'mostly dates, but has "1\.5" in row 1'):
        read({"x": [1.5, "2024-01-01", "2024-01-02", "2024-01-03"]})


def test_texts_are_called_mostly_distinct_only_if_they_are(in_small_pieces):
    def table(distinct):
        return read({"zip": [f"Z{code}" for code in np.arange(6_000) % distinct]})

    assert len(column(table(2_900), "zip").levels) == 2_900
    assert "mostly distinct" in messages(table(3_100))


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels_are_levels_in_the_order_of_their_codes(tmp_path, write):
    def saved(rows):
        frame = pd.DataFrame({"dose": [2, 1, 3, 1], "age": [99, 20, 30, 40]})
        labels = {"dose": dict(enumerate(DOSES, 1)), "age": {99: "99 or older"}}
        write(frame[:rows], tmp_path / f"{rows}", variable_value_labels=labels)
        return tmp_path / f"{rows}"

    table = read(saved(4))
    assert (column(table, "dose").levels, cells(table, "age")) == (tuple(DOSES), [99, 20, 30, 40])
    assert '"age" has labels for only some' in messages(table)
    assert contents(like(saved(1), table)) == {"dose": ["low"], "age": [99]}


def test_a_declared_missing_value_is_a_gap(tmp_path):
    frame = pd.DataFrame({"score": [1, 8, 3]})
    pyreadstat.write_sav(frame, tmp_path / "a.sav", missing_ranges={"score": [8]})
    assert cells(read(tmp_path / "a.sav"), "score") == [1, None, 3]


def test_arff_declares_its_levels(saved):
    declared = (
        "@relation r\n@attribute 'the dose' {none, 'a, b', NA}\n@attribute code{2,1}\n@data\n"
    )
    table = read(saved(declared + "NA,1\n'a, b', 2\n?,1\nnone,?\n"))
    assert [each.levels for each in table.columns] == [("none", "a, b", "NA"), ("2", "1")]
    assert contents(table) == {
        "the dose": ["NA", "a, b", None, "none"],
        "code": ["1", "2", "1", None],
    }
