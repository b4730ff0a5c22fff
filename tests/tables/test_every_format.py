"""The format that a table comes in changes neither the model nor its predictions."""

import numpy as np
import pandas as pd
import pytest
from support import PLAIN, quietly
from tables.writers import WRITERS, libsvm

import leastwise as lw

ROWS = 30


def homes(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            # Three decimals, which a thousands mark could be taken for.
            "area": (10 * rng.integers(100, 999, ROWS) + 5) / 1000,
            "tax": rng.integers(0, 50, ROWS) + 0.25,
            "rooms": rng.integers(0, 6, ROWS),
            "town": rng.permutation(["Ash", "Old Elm", "Köln, Süd"] * (ROWS // 3)),
            "sold": pd.Timestamp("2020-01-20") + pd.to_timedelta(np.arange(ROWS) * 17, "D"),
            "price": rng.normal(100, 20, ROWS).round(2),
        }
    )
    frame.loc[rng.integers(1, ROWS), "area"] = np.nan
    return frame


def least_squares(frame, target):
    """Every row's prediction, worked out apart from the product. A gap gets the column's mean."""
    known = frame.dropna()
    dated = frame.select_dtypes("datetime").apply(lambda days: (days - days.min()).dt.days)
    terms = pd.get_dummies(frame.drop(columns=target).assign(one=1, **dated), drop_first=True)
    terms = terms.fillna(terms.loc[known.index].mean()).astype(float)
    return terms @ np.linalg.lstsq(terms.loc[known.index], known[target])[0]


def check_every_pair(frame, target, writers, folder):
    tables, rows = {"frame": frame}, {"frame": frame[:1]}
    for extension, write in writers.items():
        tables[extension], rows[extension] = (folder / f"{stem}.{extension}" for stem in "ab")
        write(frame, tables[extension])
        write(frame[:1], rows[extension])
    expected = least_squares(frame, target).to_numpy()
    for trained_on, table in tables.items():
        model = lw.fit(table, target, **PLAIN).model
        for asked in tables:
            for new in (tables[asked], rows[asked]):
                found = quietly(model.predict, new)
                assert len(found) == (1 if new is rows[asked] else ROWS), (trained_on, new)
                assert found == pytest.approx(expected[: len(found)], 1e-9), (trained_on, new)


@pytest.mark.long
def test_a_model_of_any_format_predicts_the_same_from_every_other(tmp_path):
    check_every_pair(homes(0), "price", WRITERS, tmp_path)


@pytest.mark.parametrize("seed", range(1, 4))
def test_so_it_does_for_numbers_that_are_often_zero(tmp_path, seed):
    rng = np.random.default_rng(seed)
    values = (rng.integers(-99, 99, (ROWS, 5)) + 0.5) * (rng.random((ROWS, 5)) < 0.7)
    values[0, 1], values[0, -1] = 2.5, 0  # so that the file of one row lacks the last feature
    frame = pd.DataFrame(values, columns=["column1", "x1", "x2", "x3", "x4"])
    some = {name: WRITERS[name] for name in list(WRITERS)[seed::4]}
    check_every_pair(frame, "column1", {"svm": libsvm, **some}, tmp_path)
