import numpy as np
import pytest
from support import codes, findings, linear, messy

import leastwise as lw


def test_abalone():
    result = lw.fit("example:abalone", "rings")
    assert codes(result) == {"collinear", "nonlinear", "heteroscedastic", "influential"}
    [collinear] = findings(result, "collinear")
    assert len(collinear.columns) == 7 and "sex" not in collinear.columns
    [influential] = findings(result, "influential")
    assert influential.columns == ("height",)
    assert "1.13" in influential.message and "Row 2,052" in influential.message


def test_bike_hires(data_dir):
    path = data_dir / "tables" / "bike-hour.csv"
    leaking = lw.fit(path, "cnt")
    assert findings(leaking, "leak")[0].columns == ("casual", "registered")
    assert str(leaking).index("leak") < str(leaking).index("Scores")
    honest = lw.fit(path, "cnt", exclude=["casual", "registered"])
    assert findings(honest, "codes")[0].columns == ("hr",)
    assert "time_order" in codes(honest) and "leak" not in codes(honest)
    assert "time_order" not in codes(
        lw.fit(path, "cnt", exclude=["casual", "registered"], split="time")
    )


def test_building_energy(data_dir):
    result = lw.fit(data_dir / "tables" / "ENB2012_data.xlsx", "Y1")
    assert [each.columns for each in findings(result, "aliased")] == [("X2", "X3", "X4")]


@pytest.mark.parametrize(("rows", "runs"), [(100, 200), (1000, 60), (30_000, 10), (1_000_000, 1)])
@pytest.mark.sampled(2)
def test_well_behaved_tables_get_no_finding(rows, runs):
    flagged = []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        width = rng.integers(2, 9)
        table = {f"x{at}": rng.normal(size=rows) for at in range(width)}
        table |= {"count": rng.integers(0, 6, rows), "even": rng.uniform(size=rows)}
        y = sum(table.values()) + rng.normal(0, rng.uniform(0.5, 2), rows)
        table["kind"] = rng.choice(list("abc"), rows)
        flagged.append(codes(lw.fit(table, y + (table["kind"] == "b"))))
    assert sum(map(bool, flagged)) <= 0.05 * runs, [each for each in flagged if each]


@pytest.mark.parametrize("options", [{}, {"penalty": "none", "folds": 0, "holdout": 0}])
def test_one_wild_row_is_found_outside_the_sample(options):
    X, y = linear(100_000, 3)
    X[77_777, 1] *= 1e4
    [finding] = findings(lw.fit(X, y, **options), "influential")
    assert finding.columns == ("x1",) and "Row 77,778" in finding.message


def test_a_curve_is_traced_to_its_column_and_splines_cure_it():
    X, y = linear(2000, 3)
    y += 2 * np.abs(X[:, 1] - X[:, 1].mean()) / X[:, 1].std()
    [finding] = findings(lw.fit(X, y), "nonlinear")
    assert finding.columns == ("x1",) and finding.remedy == {"flexible": True}
    assert "nonlinear" not in codes(lw.fit(X, y, splines=True))


def test_too_many_terms_for_the_rows():
    X, y = linear(60, 36, noise=10)
    assert {"overfit", "few_rows", "unstable"} <= codes(lw.fit(X, y, penalty="none"))


def test_gaps_and_dropped_rows_are_counted():
    frame = messy()
    frame.loc[frame.dropna().index[:2], "y"] = np.nan
    assert findings(lw.fit(frame, "y"), "missing")[0].columns == ("a", "c", "kind")
    result = lw.fit(frame, "y", penalty="none")
    assert result.rows["dropped"] == 26
    assert "2 with no target, 24 with a gap" in findings(result, "dropped_rows")[0].message
