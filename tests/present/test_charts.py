import json
import subprocess
import sys

import numpy as np
import pytest

import leastwise as lw
from leastwise.present.charts.rows import residuals_chart
from leastwise.present.charts.search import path_chart
from leastwise.present.report import report_html

SEARCHED = {"weights", "search", "fold_weights", "path", "target", "correlation", "influence"}
SEARCHED |= {"waterfall"}
NUMERIC = SEARCHED | {"predicted", "residuals", "quantiles"}


def table(rows=200):
    random = np.random.default_rng(1)
    a, b = random.uniform(1, 5, (2, rows))
    kind = random.choice(["p", "q"], rows)
    return {"a": a, "b": b, "kind": kind, "y": a * a + b + random.normal(size=rows) / 4}


def test_a_default_fit_has_every_chart_of_a_numeric_target():
    result = lw.fit(table(), "y")
    figures = result.figures
    assert set(figures) == NUMERIC
    assert list(figures["weights"].data[0].x) == result.terms["std_weight"].to_pylist()[1:]
    assert list(figures["search"].data[1].y) == result.search["score"].to_pylist()[1:]
    assert sum(figures["target"].data[0].y) == pytest.approx(1)


@pytest.mark.parametrize(
    ("loss", "extra"),
    [("mse", []), ("huber", []), ("mae", ["mae_by_epoch"]), ("quantile", ["pinball_by_epoch"])],
)
def test_gradient_descent_adds_its_epochs_and_the_optimum(loss, extra):
    result = lw.fit(table(), "y", loss=loss, penalty="none", solver="gd", epochs=30)
    figures = result.figures
    assert set(figures) == NUMERIC - {"search", "path"} | {"r2_by_epoch", "rmse_by_epoch", *extra}
    lines = {line.name: line.y[-1] for line in figures["rmse_by_epoch"].data}
    exact = lw.fit(table(), "y", loss=loss, penalty="none")
    assert lines["holdout"] == pytest.approx(result.scores["holdout"]["rmse"])
    assert lines["train optimum"] == pytest.approx(exact.scores["train"]["rmse"], rel=1e-4)


def test_the_roc_curve_encloses_the_reported_auc():
    data = table()
    data["y"] = np.where(data["y"] + np.random.default_rng(2).normal(0, 6, 200) > 13, "yes", "no")
    result = lw.fit(data, "y")
    figures = result.figures
    assert set(figures) == SEARCHED | {"roc", "calibration", "lift", "threshold"}
    curve = figures["roc"].data[0]
    assert np.trapezoid(curve.y, curve.x) == pytest.approx(result.scores["cv"]["auc"])


@pytest.mark.parametrize(
    "options", [{"target": "y", "splines": True}, {"formula": "y ~ poly(a, 2) * b + kind"}]
)
def test_a_curve_is_what_the_model_predicts_along_its_column(options):
    data = table()
    result = lw.fit(data, **options)
    curve = result.figures["curve:a"].data[0]
    swept = [*curve.x, data["a"].mean()]
    rows = {"a": swept, "b": [data["b"].mean()] * len(swept), "kind": ["p"] * len(swept)}
    predicted = result.model.predict(rows)
    assert curve.y == pytest.approx(predicted[:-1] - predicted[-1], abs=1e-8)


def test_sampled_charts_keep_the_extreme_row_and_say_that_they_sample():
    data = table(30_000)
    data["y"][12_345] += 500
    result = lw.fit(data, "y")
    rows = result.figures["residuals"].data[0].customdata
    assert 12_346 in rows
    assert f"Drawn from {len(rows):,} of 30,000 rows" in report_html(result)


def test_a_report_of_many_terms_shows_the_largest_and_says_so():
    X = np.random.default_rng(3).normal(size=(60, 2000))
    html = report_html(lw.fit(X, X[:, 1500] + X[:, 7], strength=1))
    assert len(html.encode()) < 8e6
    assert "The 20 largest of 2,000 terms are drawn" in html
    assert "The 200 largest of 2,001 terms" in html


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ({"x": [1, 2, 3], "y": [2, 4, 6]}, {}),
        ({"x": [1] * 60, "y": list(range(60))}, {}),
        (table(), {"penalty": "l1", "strength": [1e3, 1e4]}),
        (table(), {"strength": [0, 1], "intercept": False, "standardize": False}),
        (table(), {"penalty": "none", "folds": 0, "holdout": 0, "solver": "gd"}),
        (table(), {"split": "time", "weights": "b"}),
        (table() | {"a": np.datetime64("2020-01-01") + np.arange(200)}, {"splines": True}),
    ],
    ids=["exact", "constant", "all zero", "through zero", "unvalidated", "time", "dates"],
)
def test_degenerate_fits_still_have_finite_charts(data, options):
    html = report_html(lw.fit(data, "y", **options))
    specs = html.partition('id="specs">')[2].partition("</script>")[0]
    assert "predicted" in json.loads(specs, parse_constant=pytest.fail)


def test_a_notebook_cell_is_small_and_has_no_script(awkward_csv):
    html = lw.fit(awkward_csv, "=price")._repr_html_()
    assert len(html) < 20_000
    assert "&lt;img src=x onerror=alert(1)&gt;" in html
    assert not any(tag in html for tag in ("<img", "script>", "<b>here"))


def test_options_in_findings_are_set_as_code():
    html = lw.fit(table(), "y")._repr_html_()
    assert "<code>flexible=True</code>" in html and "<code>--penalty</code>" in html


def test_importing_the_package_loads_no_web_library():
    check = "import leastwise, sys; print({'plotly', 'jinja2', 'starlette'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"


def test_a_model_with_no_weights_is_not_said_to_have_lower_and_upper_predictions():
    data = table()
    result = lw.fit(data, "y", penalty="l1", strength=1e3)
    [chart] = residuals_chart(result)
    assert chart.shows == f"The model predicts {data['y'].mean():.4g} for every row."
    assert np.ptp(chart.figure["layout"]["xaxis"]["range"]) > data["y"].std()


def test_the_path_names_the_line_of_its_caption_and_is_scaled_by_the_weights_in_use():
    random = np.random.default_rng(0)
    X = random.normal(size=(80, 40))
    X[:, 1] = X[:, 2] + random.normal(size=80) / 1e3
    result = lw.fit(X, X[:, 0] + 2 * random.normal(size=80))
    [chart] = path_chart(result, result.strength)
    named = [line["name"] for line in chart.figure["data"] if line["showlegend"]]
    assert chart.shows.split('"')[1] in named
    reach = np.abs(chart.figure["layout"]["yaxis"]["range"]).max()
    assert 1 < reach / np.abs(result.term_values["std_weight"][1:]).max() < 4


@pytest.mark.parametrize(("rate", "kind"), [(0.05, "log"), (1e-5, None)])
def test_epochs_are_logarithmic_only_if_the_change_comes_early(rate, kind):
    result = lw.fit(table(), "y", solver="gd", learning_rate=rate, epochs=2000)
    assert result.figures["rmse_by_epoch"].layout.xaxis.type == kind
