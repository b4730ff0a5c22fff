"""Arithmetic and comparisons in formulas and in --where."""

import contextlib
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import ALONE, column, quietly

import leastwise as lw


def table(rows=90):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.uniform(1, 3, rows), "z": rng.normal(size=rows)})
    frame["g"], frame["n"] = rng.choice(["<1l", "a b", "25-29"], rows), rng.integers(1, 4, rows)
    frame["day"] = pd.to_datetime(rng.integers(0, 10**8, rows), unit="s")
    return frame.assign(y=frame.x**2 + rng.normal(size=rows))


ROWS = table()
x, z, g, day = ROWS.x, ROWS.z, ROWS.g, ROWS.day


@pytest.mark.parametrize(
    ("term", "values"),
    [
        ("I(x^2)", x**2),
        ("I(x**2)", x**2),
        ("x^3", x**3),
        ("I(-x^2 + 2^-z * 3 / x - z)", -(x**2) + 2**-z * 3 / x - z),
        ("log(x + 1)", np.log1p(x)),
        ("log10(abs(z) * x)", np.log10(z.abs() * x)),
        ("exp(z)", np.exp(z)),
        ("scale(x)", (x - x.mean()) / x.std()),
        ("(x > 2)", x > 2),
        ("I(x > 2 and not z < 0 or g == 'a b')", (x > 2) & (z >= 0) | (g == "a b")),
        ("I(x > 2 & g %in% c('<1l', '25-29'))", (x > 2) & (g != "a b")),
        ("I(day >= '1971-06-01')", day >= "1971-06-01"),
        ("year(day)", day.dt.year),
        ("month(day)", day.dt.month),
        ("weekday(day)", day.dt.day_of_week),
        ("hour(day)", day.dt.hour),
    ],
)
def test_an_expression_fits_and_saves_as_its_column_would(term, values, tmp_path):
    result = lw.fit(ROWS, formula=f"y ~ {term}", **ALONE)
    slope, intercept = np.polyfit(values.astype(float), ROWS.y, 1)
    assert_allclose(column(result), [intercept, slope], 1e-7)
    result.model.save(tmp_path / "model.json")
    assert_allclose(lw.load(tmp_path / "model.json").predict(ROWS), intercept + slope * values)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ g * x + I(z^2) + log(x + 1) + (x > 2)",
        "y ~ factor(n) + poly(x, 3) + factor(month(day)) + scale(z)",
        "y ~ spline(x) + g:z",
    ],
)
def test_printed_names_can_be_pasted_back(formula):
    first = lw.fit(ROWS, formula=formula, **ALONE)
    again = lw.fit(ROWS, formula="y ~ " + " + ".join(first.term_names[1:]), **ALONE)
    assert sorted(again.term_names) == sorted(first.term_names)
    assert_allclose(again.model.predict(ROWS), first.model.predict(ROWS), atol=1e-8)


def test_the_target_may_be_an_expression_and_the_terms_may_be_none(tmp_path):
    result = lw.fit(ROWS, formula="y - z ~ 1")
    change = ROWS.y - z
    assert_allclose([*column(result), *column(result, "se")], [change.mean(), change.sem()])
    assert not result.findings and result.figures
    result.model.save(tmp_path / "model.json")
    assert_allclose(lw.load(tmp_path / "model.json").predict(ROWS), change.mean())
    assert lw.fit(ROWS, formula="y - z ~ .").model.features == ["x", "g", "n", "day"]


def test_where_equals_picking_the_rows_first():
    gappy = ROWS.assign(z=z.mask(ROWS.index < 9))
    picked = gappy[(gappy.z > -1) & (g != "a b")]
    ours = lw.fit(gappy, "y", features=["x", "g"], where="z > -1 and g != 'a b'")
    theirs = lw.fit(picked, "y", features=["x", "g"])
    assert ours.term_names == theirs.term_names
    assert ours.scores["cv"] == pytest.approx(theirs.scores["cv"])


def test_a_gap_that_the_formula_models_drops_no_row():
    gappy = ROWS.assign(z=z.mask(ROWS.index < 9))
    result = lw.fit(gappy, formula="y ~ missing(z)")
    assert_allclose(column(result)[1:], [ROWS.y[:9].mean() - ROWS.y[9:].mean()])


def test_a_scale_is_learned_without_the_holdout():
    def cross_validated(frame):
        return lw.fit(frame, formula="y ~ I(scale(x)^2)", split="ordered").scores["cv"]

    assert cross_validated(ROWS.assign(x=x.mask(ROWS.index > 80, 2.9))) == pytest.approx(
        cross_validated(ROWS)
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"formula": "y ~ relevel(g, 'a b')"}, "--reference"),
        ({"formula": "y ~ i.g"}, r"factor\(x\)"),
        ({"formula": "y ~ g#x"}, "a:b"),
        ({"formula": "cbind(n, x) ~ z"}, "--trials"),
        ({"formula": "y ~ (1 | g)"}, "no random effects"),
        ({"formula": "y ~ I(g * 2)"}, "holds text"),
        ({"formula": "y ~ I(1 / (n - 1))"}, r"no finite value in row \d"),
        ({"formula": f"y ~ I({'-' * 500}x)"}, "at most 100"),
        ({"target": "y", "where": "g == 'a c'"}, 'no level "a c"'),
        ({"target": "y", "where": "n == 1 | 2"}, r"in \(5, 6\)"),
        ({"target": "y", "where": "n"}, "needs a condition"),
        ({"target": "y", "where": "x + 1"}, "needs a condition"),
        ({"target": "y", "where": "day > 3"}, "date in quotes"),
        ({"target": "y", "where": "x > 99"}, "--where"),
    ],
)
def test_what_we_lack_is_refused_with_our_spelling(options, words):
    with pytest.raises(lw.InputError, match=words):
        lw.fit(ROWS, **options)


PIECES = [
    *"xzgnxz12+-*/^%()()<>,.'\"`|&!=[]{}~:", "day", "'a b'", "==", "**", "1e999", "in", "and",
    "not", "I(", "log(", "scale(", "factor(", "year(", "offset(", "missing(",
    "open('ran', 'w')", "__import__('os')", "lambda",
]  # fmt: skip


def fuzz(count, seed):
    """How many random expressions were fitted. The rest must have been refused."""
    rng, fitted = np.random.default_rng(seed), 0
    for at in range(count):
        text = " ".join(rng.choice(PIECES, rng.integers(1, 6)))
        options = [
            {"formula": f"y ~ I({text})"},
            {"formula": f"y ~ x + {text}"},
            {"formula": f"{text} ~ z"},
            {"formula": "y ~ x", "where": f"x > {text}"},
            {"formula": "y ~ x + z", "hypothesis": [f"x = {text}"]},
        ][at % 5]
        with contextlib.suppress(lw.InputError):
            quietly(lw.fit(ROWS, **options, **ALONE).model.predict, ROWS)
            fitted += 1
    return fitted


def test_any_expression_is_fitted_or_refused_and_never_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert fuzz(2000, seed=0) > 40 and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "tree",
    [
        ["eval", ["text", "1"]],
        ["column", "other"],
        ["+", ["column", "x"]],
        ["log", ["text", "x"]],
        ["year", ["column", "x"]],
        [["log"], ["column", "x"]],
    ],
)
def test_a_model_file_holds_only_trees_that_we_write(tree, tmp_path):
    document = json.loads(lw.fit(ROWS, formula="y ~ I(x / 2)").model.to_json())
    document["expressions"][0]["tree"] = tree
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(lw.InputError, match="damaged"):
        lw.load(tmp_path / "model.json")
