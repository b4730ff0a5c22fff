"""Categories in blocks give what a written-out matrix gives, and what a sparse peer does."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge
from support import ALONE, assert_close, quietly, two_classes

import leastwise as lw
from leastwise.linalg import block_gram
from leastwise.selection import search
from leastwise.solvers import choose
from leastwise.solvers.forms import Form
from leastwise.tables import parts


def shops(rows=900, levels=60, seed=0):
    """Shops lie within towns, and brands cross both."""
    rng = np.random.default_rng(seed)
    shop, brand = (rng.random(rows) ** 2 * levels).astype(int), rng.integers(levels // 3, size=rows)
    frame = pd.DataFrame({"x": rng.normal(100, 3, rows), "z": rng.normal(size=rows)})
    frame["y"] = frame.x / 3 + rng.normal(size=levels)[shop] + np.cos(brand) + rng.normal(size=rows)
    frame.loc[::17, "z"] = np.nan
    for name, codes in {"shop": shop, "town": shop // 6, "brand": brand}.items():
        frame[name] = np.char.add(name, codes.astype(str))
    return frame.assign(w=rng.uniform(0.5, 2, rows))


def in_form(form, monkeypatch, frame, **options):
    monkeypatch.setattr(choose, "_costs", lambda shape, task: {form: 0.0})
    return lw.fit(frame, "y", weights="w", folds=3, **options)


@pytest.mark.parametrize("layout", ["one category", "small ones in front", "several large"])
@pytest.mark.parametrize(
    ("loss", "penalty", "extra"),
    [
        ("mse", "l2", {}),
        ("mse", "l2", {"intercept": False}),
        ("mse", "l2", {"standardize": False, "reference": {"shop": "shop1"}}),
        ("mse", "l1", {}),
        ("mse", "elastic", {"intercept": False}),
        ("logistic", "l2", {}),
        ("logistic", "l1", {}),
        ("huber", "l2", {}),
        ("mae", "l2", {}),
    ],
)
@pytest.mark.sampled(4)
def test_blocks_equal_the_written_out_matrix(loss, penalty, extra, layout, monkeypatch):
    frame = shops()
    if layout == "one category":
        frame = frame.drop(columns=["town", "brand"])
    elif layout == "several large" and loss != "mae":
        monkeypatch.setattr(block_gram, "_MOST_FRONT_SLOTS", 0)
    monkeypatch.setattr(block_gram, "_SPARSE_SHARE", float(penalty == "l2" and not extra))
    if loss == "logistic":
        frame["y"] = two_classes(frame.y.to_numpy())
    options = {"loss": loss, "penalty": penalty, "strength": [0.001, 0.01], **extra}
    dense, blocks = (
        in_form(form, monkeypatch, frame, **options) for form in (Form.DENSE, Form.BLOCKS)
    )
    assert blocks.converged and "blocks" in blocks.solver_reason
    fitted = [result.diagnostics().to_pydict() for result in (dense, blocks)]
    assert_allclose(fitted[1]["fitted"], fitted[0]["fitted"], atol=1e-5)
    # A lasso can share an effect between a town and its shops in many equally good ways.
    if penalty != "l1" or layout == "one category":
        assert_allclose(blocks.search["score"], dense.search["score"], 1e-6)
    if penalty != "l1":
        assert_allclose(blocks.term_values["weight"], dense.term_values["weight"], atol=1e-5)
        assert_allclose(fitted[1]["leverage"], fitted[0]["leverage"], atol=1e-8)
        assert_close(blocks.importance, dense.importance, 1e-5)


@pytest.mark.parametrize("loss", ["mse", "logistic"])
def test_parts_that_touch_few_levels_add_up(loss, monkeypatch):
    frame = shops(6000, 9000)
    if loss == "logistic":
        frame["y"] = two_classes(frame.y.to_numpy())
    options = {"categorical": ["shop", "town", "brand"], "strength": [1e-3, 0.1], "folds": 2}
    whole = lw.fit(frame, "y", **options)
    monkeypatch.setattr(parts, "PART_CELLS", 3000)
    assert_close(lw.fit(frame, "y", **options).to_dict(), whole.to_dict(), 1e-6)


@pytest.mark.parametrize(
    "options", [{}, {"penalty": "l1"}, {"loss": "huber", "grid": [1e-3, 1, 5]}]
)
def test_a_grid_too_large_to_keep_is_solved_in_stretches(options, monkeypatch):
    frame = shops(300, 12)
    frame.loc[5, "x"] = 1e5
    frame = frame.drop(columns="town")
    whole = lw.fit(frame, "y", split="ordered", **options)
    monkeypatch.setattr(search, "_KEPT_COEFFICIENTS", 600)
    stretched = lw.fit(frame, "y", split="ordered", **options)
    assert_close(stretched.to_dict()["search"], whole.to_dict()["search"], 1e-6)
    assert_close(stretched.fold_scores, whole.fold_scores, 1e-6)
    assert "path" in whole.figures and "path" not in stretched.figures


def test_thirty_thousand_levels_equal_a_sparse_ridge(tmp_path):
    rng, rows = np.random.default_rng(0), 120_000
    codes = {"worker": rng.permutation(rows) % 30_000, "firm": rng.integers(2_000, size=rows)}
    y = sum(rng.normal(size=each.max() + 1)[each] for each in codes.values()) + rng.normal(
        size=rows
    )
    table = pd.DataFrame(codes).assign(y=y)
    result = lw.fit(table, "y", categorical=list(codes), strength=2e-5, **ALONE)
    # Every level is rare, so each is scaled by 0.3.
    X = sparse.hstack(
        [sparse.csr_array((np.ones(rows), (np.arange(rows), each))) for each in codes.values()]
    )
    peer = Ridge(2 * rows * 2e-5 * 0.3**2, tol=1e-12).fit(X.tocsr(), y)
    assert_allclose(result.term_values["weight"][1:], peer.coef_, atol=1e-6)
    result.model.save(tmp_path / "model.json")
    new = pd.DataFrame({"worker": [7, 10**6], "firm": [3, 3]})
    average = peer.coef_[:30_000].mean()
    expected = peer.intercept_ + peer.coef_[30_003] + np.array([peer.coef_[7], average])
    assert_allclose(quietly(lw.load(tmp_path / "model.json").predict, new), expected, atol=1e-6)


def test_a_lasso_grid_reaches_down_to_where_rare_levels_enter():
    rng, rows = np.random.default_rng(0), 60_000
    shop, x = rng.integers(6_000, size=rows), rng.normal(size=rows)
    y = 30 * x + rng.normal(size=6_000)[shop] + rng.normal(size=rows)
    table = {"shop": shop, "x": x, "y": y}
    result = lw.fit(table, "y", categorical=["shop"], penalty="l1", folds=2)
    assert result.scores["holdout"]["rmse"] < 1.1 < 2**0.5
