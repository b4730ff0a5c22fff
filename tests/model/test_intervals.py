import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from support import quietly, sums

import leastwise as lw

TARGETS = {
    "price": lambda rng, signal: np.exp(5 + signal + 0.4 * rng.normal(size=len(signal))),
    "count": lambda rng, signal: rng.poisson(
        np.exp(1 + signal + 0.3 * rng.normal(size=len(signal)))
    ),
    "loss": lambda rng, signal: -rng.gamma(2, np.exp(signal)),
}


def table(kind, rows, seed):
    frame = sums(rows, 3, seed)
    return frame.assign(
        y=TARGETS[kind](np.random.default_rng(seed + 9), frame.x0 / 2 + frame.x1 / 3)
    )


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize("options", [{}, {"errors": "robust"}, {"loss": "mae"}])
def test_intervals_follow_the_prediction_and_keep_the_sign(kind, options, tmp_path):
    fitted, new = lw.fit(table(kind, 6000, 0), "y", **options).model, table(kind, 20_000, 1)
    fitted.save(tmp_path / "m.json")
    answers = quietly(lw.load(tmp_path / "m.json").answers, new, 0.9)
    assert_allclose(answers["high"], quietly(fitted.answers, new, 0.9)["high"], atol=1e-9)
    is_within = ((answers["low"] <= new.y) & (new.y <= answers["high"])).to_numpy()
    for fifth in np.array_split(answers["prediction"].argsort(), 5):
        assert 0.86 <= is_within[fifth].mean() <= 0.94
    assert answers["high"].max() <= 0 if kind == "loss" else answers["low"].min() >= 0


def test_a_level_beyond_any_band_is_still_given():
    model, new = lw.fit(table("price", 3000, 0), "y").model, table("price", 20_000, 1)
    low, high = quietly(model.predict_interval, new, 0.999).T
    assert np.mean((low <= new.y) & (new.y <= high)) > 0.997


def test_uneven_weights_do_not_shrink_the_intervals():
    frame, new = sums(2000), sums(5000, seed=1)
    frame["w"] = np.exp(5 * np.random.default_rng(0).normal(size=2000))
    low, high = quietly(lw.fit(frame, "y", weights="w").model.predict_interval, new, 0.9).T
    assert np.mean((low <= new.y) & (new.y <= high)) == pytest.approx(0.9, abs=0.03)
    surveyed = lw.fit(frame, "y", weights="w", weights_are="sampling").model
    with pytest.raises(lw.InputError, match=r"worth|no intervals"):
        surveyed.predict_interval(new, 0.9)


def test_exact_intervals_use_a_new_rows_weight(tmp_path):
    frame = sums(60, 1).assign(w=np.linspace(0.1, 9, 60))
    peer = sm.WLS(frame.y, sm.add_constant(frame.x0), weights=frame.w).fit()
    lw.fit(frame, formula="y ~ x0", weights="w").model.save(tmp_path / "m.json")
    model, rows = lw.load(tmp_path / "m.json"), sm.add_constant(frame.x0)
    expected = peer.get_prediction(rows, weights=frame.w).conf_int(obs=True)
    assert_allclose(model.predict_interval(frame), expected, 1e-9)
    typical = peer.scale / (peer.resid @ peer.resid / 58)
    expected = peer.get_prediction(rows, weights=typical).conf_int(obs=True)
    assert_allclose(model.predict_interval(frame[["x0"]]), expected, 1e-9)
    assert_allclose(
        model.predict_interval(frame.assign(w=pd.NA).astype({"w": "Float64"})), expected, 1e-9
    )
