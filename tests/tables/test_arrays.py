import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from tables.reading import cells, column, contents, read, roles

from leastwise.errors import InputError
from leastwise.tables.parts import part_bounds

MATRIX = np.arange(6_000.0).reshape(1_000, 6)


@pytest.mark.parametrize(
    "matrix",
    [
        MATRIX,
        np.asfortranarray(MATRIX),
        MATRIX[::2, ::-1],
        MATRIX.astype("f4"),
        MATRIX.astype("i2"),
    ],
)
def test_a_matrix_is_never_copied(matrix, in_small_pieces):
    table = read(matrix, attached={"y": matrix[:, 0]})
    pieces = list(table.stream(lambda batch, _: batch.numbers(np.arange(1, 5))))
    assert len(pieces) > 1
    assert all(np.shares_memory(piece, matrix) for piece in pieces)
    np.testing.assert_array_equal(np.vstack(pieces), matrix[:, 1:5])


@pytest.mark.parametrize("convert", [np.array, sparse.coo_matrix, pd.DataFrame])
def test_columns_come_in_the_order_asked_for(convert, in_small_pieces):
    table = read(convert(MATRIX), attached={"y": -MATRIX[:, 0]})
    pieces = table.stream(lambda batch, _: sparse.csr_array(batch.numbers(np.array([4, 6, 1]))))
    expected = np.column_stack([MATRIX[:, 4], -MATRIX[:, 0], MATRIX[:, 1]])
    np.testing.assert_array_equal(sparse.vstack(list(pieces)).toarray(), expected)


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array, np.ndarray.tolist])
@pytest.mark.parametrize("rows", [1_000, 300_000])
def test_gaps_are_counted_and_infinity_is_named(convert, rows):
    matrix = np.full((rows, 2), 1e308)
    matrix[[3, 900], 1] = np.nan
    assert [each.missing for each in read(convert(matrix)).columns] == [0, 2]
    matrix[rows - 2, 0] = -np.inf
    with pytest.raises(InputError, match=f'"x0" is infinite in row {rows - 1:,}'):
        read(convert(matrix))
    assert roles(read(convert(matrix), exclude=("x0",)))["x0"] == "unused"


def test_a_sparse_matrix_stays_sparse_and_untouched():
    matrix = sparse.csr_array(([1.0, 2.0, 3.0], [99_999, 0, 0], [0, 3, 3]), shape=(2, 100_000))
    table = read(matrix)
    numbers = table.parts[0].load().numbers(np.arange(100_000))
    assert table.sparse
    assert (numbers.format, numbers[0, 0]) == ("csr", 5)
    assert matrix.indices.tolist() == [99_999, 0, 0]
    with pytest.raises(InputError, match="limit is 100,000"):
        read(sparse.csr_array((2, 100_001)))


def test_a_matrix_column_can_be_a_category():
    table = read(np.array([[1.0, 5], [np.nan, 6], [-0.0, 7]]), categorical=("x0",))
    assert contents(table) == {"x0": ["1", None, "0"], "x1": [5, 6, 7]}


def test_masked_cells_are_gaps():
    assert cells(read(np.ma.masked_equal([1, 2, 3], 2)), "x0") == [1, None, 3]


def test_long_integer_labels_stay_distinct():
    for frame in (pd.DataFrame, pl.DataFrame, dict):
        table = read(frame({"g": [2**60, 2**60 + 1]}), labels=("g",))
        assert cells(table, "g") == [str(2**60), str(2**60 + 1)]


def test_rows_may_mix_text_and_numbers():
    table = read([["a", 1], ["b", None], ["a", "2.5"]], names=("town", "area"))
    assert contents(table) == {"town": ["a", "b", "a"], "area": [1, None, 2.5]}


def test_a_wide_frame_still_finds_its_identifier():
    frame = pd.DataFrame(np.ones((5, 300))).add_prefix("gene").assign(id=range(5))
    assert list(roles(read(frame)).values()) == ["number"] * 300 + ["unused"]


def test_nested_cells_are_left_out_unless_asked_for():
    frame = pl.DataFrame({"tags": [[1, 2], [3]], "x": [1, 2]})
    assert roles(read(frame))["tags"] == "unused"
    with pytest.raises(InputError, match="not numbers, text or dates"):
        read(frame, features=("tags",))


@pytest.mark.parametrize(
    "convert",
    [list, np.array, pd.Series, pl.Series, pd.DataFrame, lambda values: np.array(values)[:, None]],
)
@pytest.mark.parametrize("values", [[1.5, 2.5, 1.5], ["no", "yes", "no"]])
def test_an_attached_array_becomes_a_column(convert, values):
    table = read(np.ones((3, 2)), target="y", attached={"y": convert(values)})
    assert cells(table, "y") == values
    assert column(table, "y") == table.columns[-1]


@pytest.mark.parametrize(
    ("data", "attached", "cause"),
    [
        (np.ones((3, 2)), {"y": [1, 2]}, '"y" has 2 values, but the table has 3 rows'),
        (np.ones((3, 2)), {"y": np.ones((3, 2))}, "one value a row"),
        ({"y": [1]}, {"y": [1]}, 'already has a column "y"'),
        ({"a": [1, 2], "b": [1]}, {}, '"b" has 1 value'),
        ([[1, 2], [3]], {}, "Row 2 has 1 value"),
        (np.ones((2, 2, 2)), {}, "rows × columns"),
        (np.ones((0, 2)), {}, "no rows"),
        (None, {}, "Cannot read a table from NoneType"),
    ],
)
def test_a_misshapen_table_is_refused(data, attached, cause):
    with pytest.raises(InputError, match=cause):
        read(data, attached=attached)


@pytest.mark.parametrize(
    ("rows", "width", "count"), [(4_177, 9, 1), (1_000_000, 100, 26), (50_000, 1_000, 4)]
)
def test_parts_are_even(rows, width, count):
    sizes = [bounds.stop - bounds.start for bounds in part_bounds(rows, width)]
    assert (len(sizes), sum(sizes)) == (count, rows)
    assert max(sizes) - min(sizes) <= 1
