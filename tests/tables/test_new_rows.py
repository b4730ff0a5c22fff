import numpy as np
import pandas as pd
import pytest
from tables.reading import cells, contents, like, read

from leastwise.errors import InputError

TRAINING = "code;area;sold;new\n007;1,5;25/01/1970;true\n12;2,5;02/01/1970;false\n"


@pytest.fixture
def trained(saved):
    return read(saved(TRAINING, "training.csv"), categorical=("code",))


@pytest.mark.parametrize(
    "text",
    [
        "code;area;sold;new\n007;1.234;01/02/1970;TRUE\n",
        "NEW,other,Sold,area,code\n1,x,1970-02-01,1234,7\n",
    ],
)
def test_one_row_means_what_it_meant_in_training(saved, trained, text):
    expected = {"code": ["007"], "area": [1234], "sold": [31], "new": ["True"]}
    assert list(contents(like(saved(text), trained)).items()) == list(expected.items())


def test_empty_columns_keep_their_roles_and_unseen_levels_are_marked(saved, trained):
    table = like(saved("code,area,sold,new\n99,,,\n12,,,\n"), trained)
    assert [column.missing for column in table.columns] == [0, 2, 2, 2]
    assert [column.role for column in table.columns] == [each.role for each in trained.columns]
    assert cells(table, "code") == ["<unseen>", "12"]
    assert cells(table, "new") == [None, None]


def test_the_new_files_own_spelling_wins(saved, trained):
    table = like(
        saved("code,area,sold,new\n12,1.25,01/13/1970,true\n12,1.234,02/01/1970,true\n"), trained
    )
    assert (cells(table, "area"), cells(table, "sold")) == ([1.25, 1.234], [12, 31])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('12,"1,234",1970-01-01,true', '"1,234" in row 1, which can be read in two ways'),
        ("12,1,01/02/1970,true", '"01/02/1970" in row 1, which can be read in two ways'),
        ("12,big,1970-01-01,true", 'held numbers in training, but has "big" in row 1'),
        ("12,5%,1970-01-01,true", 'is in "%" here'),
        ("12,inf,1970-01-01,true", "inf"),
        ("12,1,45294,true", "held dates in training"),
    ],
)
def test_a_cell_that_could_be_misread_is_refused(saved, trained, row, cause):
    with pytest.raises(InputError, match=cause):
        like(saved(f"code,area,sold,new\n{row}\n"), trained)


def test_a_missing_column_is_named(trained):
    with pytest.raises(InputError, match='needs "sold" and "new"'):
        like({"code": [12], "area": [1]}, trained)


def test_the_users_gaps_are_remembered():
    trained = read({"x": [1, -200, 3]}, na=("-200",))
    assert cells(like(np.array([-200.0, 5]), trained), "x") == [None, 5]


@pytest.mark.parametrize("convert", [np.array, np.ndarray.tolist, pd.DataFrame])
def test_a_bare_array_is_matched_by_position(convert):
    trained = read({"a": [1, 2], "b": [3, 4]}, categorical=("b",))
    table = like(convert(np.array([[np.nan, 4.0], [7, 9]])), trained)
    assert contents(table) == {"a": [None, 7], "b": ["4", "<unseen>"]}
    assert table.columns[0].missing == 1
    with pytest.raises(InputError, match=r"needs 2 columns .* has 3"):
        like(convert(np.ones((2, 3))), trained)


def test_positional_names_pick_from_a_wider_array():
    trained = read(np.ones((2, 3)), features=("x2",))
    assert contents(like(np.array([[np.inf, 2, 3]]), trained)) == {"x2": [3]}


def test_an_attached_target_is_read_by_its_trained_levels():
    trained = read(np.ones((2, 1)), target="y", attached={"y": ["no", "yes"]})
    table = like(np.zeros((1, 1)), trained, attached={"w": [2.0], "y": ["yes"]})
    assert contents(table) == {"x0": [0], "y": ["yes"], "w": [2]}


def test_no_rows_are_fine(saved, trained):
    for data in (
        saved("code,area,sold,new\n"),
        np.empty((0, 4)),
        pd.DataFrame(columns=[*trained.positions]),
    ):
        assert contents(like(data, trained)) == {name: [] for name in trained.positions}
