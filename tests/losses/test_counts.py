"""Counts and amounts: their refusals, findings and intervals."""

import numpy as np
import pandas as pd
import pytest
from families import COUNTED, options, policies
from numpy.testing import assert_allclose
from scipy import special, stats
from support import ALONE, PLAIN, by_term, codes, column, findings

import leastwise as lw
from leastwise.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.PredictionWarning")
FRAME = policies()


def with_cell(name, value, row=6):
    frame = FRAME.astype({name: float})
    frame.loc[row, name] = value
    return frame


@pytest.mark.parametrize(
    ("case", "name", "value", "message"),
    [
        ("poisson", "claims", -1, '"claims" holds -1 in row 7'),
        ("negbin", "visits", -2, '"visits" holds -2 in row 7'),
        ("tweedie", "paid", -0.5, '"paid" holds -0.5 in row 7'),
        ("gamma", "cost", 0, '"cost" holds 0 in row 7.*--loss tweedie'),
        ("poisson", "years", -1, '"years" holds -1 in row 7'),
        ("gamma", "shift", 800, '"shift" holds 800 in row 7.*--exposure'),
        ("binomial", "wins", 50, '"wins" holds 50 in row 7'),
        ("binomial", "wins", 0.5, '"wins" holds 0.5 in row 7.*shares'),
        ("binomial", "games", 20.5, '"games" holds 20.5 in row 7'),
    ],
)
def test_a_cell_outside_its_range_is_refused_with_its_row(case, name, value, message):
    with pytest.raises(lw.InputError, match=message):
        lw.fit(with_cell(name, value), **options(case))
    with pytest.raises(lw.InputError, match=message):
        lw.fit(FRAME, **options(case, test=with_cell(name, value)))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"exposure": "years", "loss": "mse"}, "It needs poisson"),
        ({"trials": "games", "loss": "poisson"}, "It needs logistic"),
        ({"power": 1.2}, "without --loss tweedie"),
        ({"loss": "tweedie", "power": 3}, "from 1"),
        ({"loss": "poisson", "solver": "gd"}, "cannot fit --loss poisson"),
        ({"exposure": "years", "features": ["years"]}, "cannot be a feature"),
        ({"loss": "poisson", "target": None, "formula": "sqrt(claims) ~ a"}, "a link of its own"),
    ],
)
def test_options_that_do_not_suit_the_loss_are_refused(given, message):
    with pytest.raises(lw.InputError, match=message):
        lw.fit(FRAME, **{"target": "claims"} | given)


def test_a_row_with_no_exposure_is_dropped_unless_something_happened_in_it():
    quiet, busy = (FRAME.claims == 0).idxmax(), (FRAME.claims > 0).idxmax()
    result = lw.fit(with_cell("years", 0, quiet), **options("poisson", **PLAIN))
    assert "1 with no exposure" in findings(result, "dropped_rows")[0].claim
    assert_allclose(
        column(result), column(lw.fit(FRAME.drop(quiet), **options("poisson", **PLAIN)))
    )
    with pytest.raises(lw.InputError, match=f'"years" holds 0 in row {busy + 1}'):
        lw.fit(with_cell("years", 0, busy), **options("poisson"))


def test_new_rows_bring_their_exposure_as_a_column_an_array_or_a_number():
    result = lw.fit(FRAME, "claims", exposure="years", exclude=FRAME.columns[5:].drop("claims"))
    assert result.model.features == ["a", "b", "c", "town"]
    bare, counts = FRAME.drop(columns="years"), result.model.predict(FRAME)
    assert_allclose(result.model.predict(bare, exposure=1) * FRAME.years, counts)
    assert_allclose(result.model.predict(bare, exposure=FRAME.years.to_numpy()), counts)
    assert result.model.predict(FRAME[:1].assign(years=0)) == pytest.approx(0)
    with pytest.raises(lw.InputError, match='needs "years"'):
        result.model.predict(bare)
    with pytest.raises(lw.InputError, match='"years" is empty in row 7'):
        result.model.predict(with_cell("years", np.nan))


def test_arrays_serve_as_columns_do():
    X, years = FRAME[["a", "b"]].to_numpy(), FRAME.years.to_numpy()
    model = lw.fit(X, FRAME.claims.to_numpy(), exposure=years, **PLAIN).model
    named = lw.fit(
        FRAME, "claims", features=["a", "b"], offset=np.log(years), loss="poisson", **PLAIN
    )
    assert_allclose(
        model.predict(X, exposure=years), named.model.predict(FRAME, offset=np.log(years))
    )
    with pytest.raises(lw.InputError, match="exposure="):
        model.predict(X)


def test_trials_equal_a_row_for_each_trial():
    rows = FRAME.loc[FRAME.index.repeat(FRAME.games)]
    rows = rows.assign(won=rows.groupby(level=0).cumcount() < rows.wins)
    grouped = lw.fit(FRAME, **options("binomial", **PLAIN))
    single = lw.fit(rows, "won", features=grouped.model.features, **PLAIN)
    for name in ("weight", "se"):
        assert_allclose(column(grouped, name), column(single, name), 1e-8)
    for name in ("log_loss", "auc", "accuracy"):
        assert grouped.scores["train"][name] == pytest.approx(single.scores["train"][name])
    assert_allclose(
        grouped.model.predict(FRAME), single.model.predict_proba(FRAME) * FRAME.games, 1e-8
    )
    with pytest.warns(lw.PredictionWarning, match="one trial"):
        alone = grouped.model.predict(FRAME.drop(columns="games"))
    assert_allclose(alone, single.model.predict_proba(FRAME), 1e-8)


def is_finite(result):
    return np.isfinite([*column(result), *result.model.predict(FRAME)]).all()


@pytest.mark.parametrize("case", ["poisson", "negbin", "tweedie"])
@pytest.mark.parametrize("more", [{}, {"penalty": "l1"}, {"penalty": "none"}, {"flexible": True}])
def test_a_level_with_only_zeros_is_named(case, more):
    given = options(case, folds=2, **more)
    result = lw.fit(
        FRAME.assign(**{given["target"]: FRAME[given["target"]] * (FRAME.town != "Oak")}), **given
    )
    [finding] = findings(result, "separation")
    assert "town=Oak" in finding.claim
    assert is_finite(result)
    if result.inference:
        assert [name for name, p in by_term(result, "p").items() if p is None] == ["town=Oak"]


@pytest.mark.parametrize("case", COUNTED)
@pytest.mark.parametrize("more", [{}, {"penalty": "none"}, PLAIN, {"flexible": True}])
@pytest.mark.parametrize("cell", ["target", "offset"])
def test_one_huge_cell_ends_in_a_finite_model_that_names_its_row(case, more, cell):
    given = options(case, **{"folds": 2, "offset": "shift"} | more)
    name, value = (given["target"], 1e12) if cell == "target" else ("shift", 60)
    result = lw.fit(with_cell(name, value), **given)
    assert is_finite(result)
    assert any("Row 7 " in each.claim for each in findings(result, "influential"))


def test_counts_of_a_million_million_keep_their_digits():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 1))
    result = lw.fit(x, rng.poisson(1e12 * np.exp(0.3 * x[:, 0])), loss="poisson", **PLAIN)
    assert result.converged
    assert (np.abs(column(result) - [np.log(1e12), 0.3]) < 4 * column(result, "se")).all()
    assert "overdispersed" not in codes(result)


def test_overdispersion_is_found_where_it_is_and_its_remedy_mends_the_errors():
    caught, false_alarms, misses = 0, 0, np.zeros(2)
    for seed in range(20):
        frame = policies(200, seed)
        given = options("poisson", target="visits", **PLAIN)
        result = lw.fit(frame, **given)
        caught += "overdispersed" in codes(result)
        mended = lw.fit(frame, **given | findings(result, "overdispersed")[0].remedy)
        assert "overdispersed" not in codes(mended)
        for at, each in enumerate((result, mended)):
            misses[at] += (
                np.abs(column(each)[1:] - [0.2, -0.3, 0, 0.4, 0]) > 1.96 * column(each, "se")[1:]
            ).sum()
        for case in ("poisson", "binomial"):
            false_alarms += "overdispersed" in codes(lw.fit(frame, **options(case, **PLAIN)))
    assert caught == 20
    assert false_alarms <= 1
    assert misses[0] > 20 and misses[1] <= 10


def test_counts_no_wider_than_poissons_end_at_the_poisson_fit():
    given = {"target": "wins", "features": ["a", "b"], "exposure": "games", **PLAIN}
    result = lw.fit(FRAME, loss="negbin", **given)
    assert "θ is at its limit" in " ".join(result.notes)
    assert_allclose(column(result), column(lw.fit(FRAME, **given)), 1e-5)


@pytest.mark.parametrize("case", [*COUNTED, "binomial"])
@pytest.mark.parametrize("more", [{}, PLAIN])
def test_intervals_cover_and_keep_to_the_targets_range(case, more):
    new, result = policies(4000, seed=5), lw.fit(policies(1500), **options(case, **more))
    low, high = result.model.predict_interval(new, 0.9).T
    truth, thirds = new[result.target], pd.qcut(result.model.predict(new), 3, labels=False)
    covered = ((low <= truth) & (truth <= high)).groupby(thirds).mean()
    is_whole = case not in ("gamma", "tweedie")
    # Whole ends must cover more than they are asked to, as those of the true law do.
    assert covered.between(0.86, 1 if is_whole else 0.94).all()
    linear = 0.2 * (new.a - 5) - 0.3 * new.b + 0.4 * (new.town == "Elm")
    laws = {
        "poisson": stats.poisson(new.years * np.exp(linear)),
        "negbin": stats.nbinom(2, 2 / (2 + 3 * new.years * np.exp(linear))),
        "binomial": stats.binom(new.games, special.expit(linear)),
    }
    if is_whole:
        assert np.mean(high - low) < 1.1 * np.diff(laws[case].interval(0.9), axis=0).mean()
    assert (low > 0).all() if case == "gamma" else (low >= 0).all()
    assert not is_whole or not (np.r_[low, high] % 1).any()
    assert case != "binomial" or (high <= new.games).all()


def test_the_command_fits_a_rate_and_predicts_counts(tmp_path, capsys):
    data, model = tmp_path / "policies.csv", tmp_path / "model.json"
    FRAME[["a", "town", "years", "claims"]].to_csv(data, index=False, sep=";", decimal=",")
    assert (
        main(
            [
                "fit",
                str(data),
                "--formula",
                "claims ~ a + town",
                "--exposure",
                "years",
                "--save",
                str(model),
            ]
        )
        == 0
    )
    expected = lw.fit(FRAME, formula="claims ~ a + town", exposure="years", **ALONE)
    assert f"× {by_term(expected, 'ratio')['a']:.2f}" in capsys.readouterr().out
    assert_allclose(lw.load(model).predict(data), expected.model.predict(FRAME))
