"""SQL and rating tables give what `predict` does."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sqlglot
from deployed import MODELS, awkward, fitted, rows
from numpy.testing import assert_allclose
from support import quietly

import leastwise as lw
from leastwise import limits
from leastwise.cli import main
from leastwise.exporting.statement import DIALECTS, TESTED


def assert_as_predicted(model, frame, selected):
    for name, expected in quietly(model.answers, frame).items():
        if expected.dtype.kind == "f":
            assert_allclose(selected[name].astype(float), expected, rtol=1e-9, atol=1e-9)
        elif expected.dtype.kind == "M":
            assert (pd.to_datetime(selected[name]).to_numpy() == expected).all()
        else:
            assert selected[name].tolist() == expected.tolist()


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.sampled(3)
def test_sql_equals_predict(name, in_database):
    model, frame = fitted(name).model, awkward(seed=1)
    assert_as_predicted(model, frame, in_database(model, frame))


TERMS = [
    "x", "spline(x)", "poly(x, 3)", "log(size)", "spline(size)", "factor(n)", "kind", "open", "day",
    "I(x / years)", "(x > 0.5)", "factor(weekday(day))", "I(kind in ('a', 'b b'))",
]  # fmt: skip


@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(at, marks=pytest.mark.long) for at in range(3, 60))]
)
def test_a_generated_model_adds_up_and_equals_its_sql(seed, in_database):
    rng = np.random.default_rng(seed)
    terms = [":".join(rng.choice(TERMS, rng.integers(1, 3), replace=False)) for _ in range(5)]
    target = rng.choice(["y", "log(amount)", "sold", "grade"])
    options = {"penalty": str(rng.choice(["l1", "l2"])), "strength": 0.003, "folds": 0}
    model = lw.fit(rows(400, seed), formula=f"{target} ~ {' + '.join(terms)}", **options).model
    frame = awkward(seed + 100)
    assert_as_predicted(model, frame, in_database(model, frame))
    if target == "y":
        totals = quietly(model.explain, frame).to_pandas().sum(axis=1)
        assert_allclose(totals, quietly(model.predict, frame), 1e-9, 1e-9)


TRICKY = [
    "it's",
    'say "x"',
    "a;b",
    "back\\",
    "\\'",
    "-- c",
    "/* d",
    "$$ :e %s ?",
    "two\nlines",
    "é",
]


def test_names_and_levels_change_nothing_but_themselves(in_database):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.normal(size=200) for name in TRICKY if "?" not in name})
    frame["'); DROP TABLE x; --"] = rng.choice(TRICKY, 200)
    model = lw.fit(frame, rng.choice(TRICKY[:6], 200), strength=0.01, folds=0).model
    frame["id"] = np.arange(200)
    assert_as_predicted(model, frame, in_database(model, frame, 'from "t"; --'))


def test_a_row_without_its_offset_gets_no_prediction(in_database):
    frame = awkward(1).assign(years=lambda each: each.years.mask(each.id == 3))
    for name in ("poisson", "negbin"):
        selected = in_database(fitted(name).model, frame)
        assert selected.id[selected.prediction.isna()].tolist() == [3]


def test_other_dialects_are_written_and_marked():
    model = fitted("expressions").model
    for dialect in ("bigquery", "mysql", "snowflake", "spark", "tsql"):
        statement = model.to_sql("sales.rows", dialect)
        assert dialect in DIALECTS and dialect not in TESTED
        assert statement.startswith(f"-- Written for {dialect}, on which")
        assert sqlglot.parse_one(statement, dialect).named_selects == ["*", "prediction"]


def test_a_model_that_is_too_large_is_refused_with_the_way_out(monkeypatch):
    monkeypatch.setattr(limits, "SQL_NUMBERS", 5)
    with pytest.raises(lw.InputError, match="--to table"):
        fitted("ridge").model.to_sql("rows")


def applied(table, row):
    """As the manual tells a spreadsheet to."""

    def along(own, suffix, inner):
        column = own[f"column{suffix}"].iloc[0]
        value, levels, knots = row[column], own.get(f"level{suffix}"), own.get(f"knot{suffix}")
        if pd.isna(value) or knots is None or knots.isna().all():
            level = "(missing)" if pd.isna(value) else str(value)
            return inner(own[levels == (level if (levels == level).any() else "(other)")])
        at = knots.dropna().unique()
        return np.interp(value, at, [inner(own[knots == each]) for each in at])

    def effect(own):
        return own.effect.item()

    def term(own):
        if not own.column.iloc[0]:
            return effect(own)
        is_pair = "column2" in own and own.column2.iloc[0]
        return along(own, "", (lambda part: along(part, "2", effect)) if is_pair else effect)

    return sum(term(own) for name, own in table.groupby("term") if name != "(ceiling)")


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({"formula": "y ~ x * kind + x:n", "missing": "impute"}, 1e-9),
        ({"formula": "log(amount) ~ spline(x) + log(years) + kind", "missing": "impute"}, 1e-3),
        ({"formula": "y ~ x + kind + n", "flexible": True, "folds": 0}, 1e-9),
        ({"formula": "claims ~ x + kind", "loss": "poisson"}, 1e-9),
    ],
)
def test_a_rating_table_can_be_applied(options, tolerance):
    frame = rows(500, 0)
    model = lw.fit(frame, **options).model
    table = model.rating_table().to_pandas()
    new = frame.head(8).copy()
    new.loc[0, "x"], new.loc[1, "kind"], new.loc[2, "kind"] = np.nan, "new", None
    totals = np.array([applied(table, row) for _, row in new.iterrows()])
    totals = np.exp(totals) if "factor" in table else totals
    assert_allclose(totals, quietly(model.predict, new), rtol=tolerance)


def test_what_a_table_cannot_hold_is_refused():
    for name in ("products", "expressions"):
        with pytest.raises(lw.InputError, match="--to sql"):
            fitted(name).model.rating_table()


def test_the_command_exports_and_never_overwrites_the_model(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    fitted("poisson").model.save("m.json")
    assert main(["export", "m.json", "--to", "sql", "--from", "policies"]) == 0
    assert capsys.readouterr().out == fitted("poisson").model.to_sql("policies") + ";\n"
    assert main(["export", "m.json", "--to", "table", "--out", "t.csv"]) == 0
    assert "factor" in pd.read_csv("t.csv")
    assert main(["export", "m.json", "--to", "sql", "--out", "m.json"]) == 2
    assert json.loads(Path("m.json").read_text())["format"] == "leastwise-model"
