"""Penalised fits, signs and spared columns: against peers, and by their optimality."""

import numpy as np
import pytest
from families import CASES, COUNTED, options, policies
from numpy.testing import assert_allclose
from scipy import optimize, sparse, special
from sklearn import linear_model
from support import ALONE, PLAIN, by_term, column, linear, standardised

import leastwise as lw
from leastwise.training import classes

FRAME = policies()
NUMBERS = ["a", "b", "c"]
# glmnet 5.0 on these rows, at lambda = 0.05 and thresh = 1e-20, by its alpha.
GLMNET = {
    ("poisson", 0): [-0.863245546, 0.183113409, -0.279326716, -0.051452232],
    ("poisson", 0.5): [-0.780875737, 0.178390682, -0.269623888, -0.025004372],
    ("poisson", 1): [-0.700813480, 0.173502629, -0.259675947, 0],
    ("gamma", 0): [3.682749833, 0.198170002, -0.358409316, -0.038767244],
    ("gamma", 1): [3.844447544, 0.181885681, -0.322535878, 0],
    ("binomial", 0): [-0.622134423, 0.174141768, -0.217647475, 0.055248316],
    ("binomial", 1): [-0.365455459, 0.099678548, -0.037311345, 0],
    ("multinomial", 0): [
        [-0.304570461, -1.231059146, 1.535629607],
        [-0.095934070, 0.201759071, -0.105825000],
        [-0.115255996, -0.521668821, 0.636924818],
        [-0.349468284, -0.162370687, 0.511838971],
    ],
    ("multinomial", 1): [
        [0.033267656, -0.768962891, 0.735695235],
        [0, 0.204423783, 0],
        [0, -0.269135176, 0.655971494],
        [0, 0, 0.298623457],
    ],
}


@pytest.mark.parametrize(("case", "alpha"), GLMNET)
def test_glmnets_lambda_is_ours_for_the_elastic_net_and_twice_ours_for_ridge(case, alpha):
    penalty = (
        {"penalty": "elastic", "l1_ratio": alpha, "strength": 0.05}
        if alpha
        else {"strength": 0.025}
    )
    result = lw.fit(FRAME, **options(case, features=NUMBERS, **penalty, **ALONE))
    assert_allclose(column(result), np.ravel(GLMNET[case, alpha]), 0, 2e-7)


# glum 3.4.1 on the standardised numbers: alpha is 0.1 for ridge, and 0.05 at an l1_ratio of 0.5.
GLUM = {
    ("tweedie", 0): [3.840675778, 0.382151428, -0.30176428, -0.092721726],
    ("tweedie", 0.5): [3.840765457, 0.382615516, -0.301536592, -0.090510146],
    ("negbin", 0): [1.245011461, 0.399389912, -0.238552453, -0.046626329],
    ("negbin", 0.5): [1.245415789, 0.402798286, -0.233922401, -0.031133711],
    ("poisson", 0): [0.152009547, 0.353842168, -0.27319419, -0.023781953],
    ("poisson", 0.5): [0.152823074, 0.355034121, -0.271071892, -0.011640803],
}


@pytest.mark.parametrize(("case", "l1_ratio"), GLUM)
def test_glums_alpha_is_ours_for_the_elastic_net_and_twice_ours_for_ridge(case, l1_ratio):
    given = {"penalty": "elastic", "l1_ratio": l1_ratio} if l1_ratio else {}
    given |= {"theta": 2} if case == "negbin" else {}
    result = lw.fit(FRAME, **options(case, features=NUMBERS, strength=0.05, **given, **ALONE))
    assert_allclose(column(result, "std_weight"), GLUM[case, l1_ratio], 0, 1e-8)


@pytest.mark.parametrize("power", [1, 1.3, 2])
def test_scikit_learns_alpha_is_twice_our_ridge(power):
    X, y = standardised(FRAME[NUMBERS].to_numpy()), FRAME.cost / 100
    peer = linear_model.TweedieRegressor(
        power=power, alpha=0.2, solver="newton-cholesky", tol=1e-12
    )
    result = lw.fit(X, y, loss="tweedie", power=power, strength=0.1, **ALONE)
    assert_allclose(column(result), [peer.fit(X, y).intercept_, *peer.coef_], 1e-8)


def several(rows, width, count, seed=0):
    rng = np.random.default_rng(seed)
    X = standardised(rng.normal(size=(rows, width)) + rng.normal(size=(rows, 1)))
    scores = X[:, :5] @ rng.normal(size=(5, count)) + rng.gumbel(size=(rows, count))
    return X, scores.argmax(axis=1)


@pytest.mark.parametrize("detail", ["whole", "blocks", "diagonal"])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_several_classes_reach_their_optimum_with_any_part_of_the_hessian(
    detail, l1_ratio, monkeypatch
):
    monkeypatch.setattr(classes, "_MOST_WHOLE", 500 * (detail == "whole"))
    monkeypatch.setattr(classes, "_WIDEST_BLOCK", 300 * (detail == "blocks"))
    X, y = several(300, 12, 4)
    result = lw.fit(
        X, y, loss="multinomial", penalty="elastic", l1_ratio=l1_ratio, strength=0.01, **ALONE
    )
    assert result.converged
    assert (result.solver == "L-BFGS") == (detail != "whole")
    coef = column(result).reshape(13, 4)
    misses = special.softmax(coef[0] + X @ coef[1:], axis=1) - np.eye(4)[y]
    assert_allclose(misses.mean(axis=0), 0, 0, 1e-7)
    assert_optimal(coef[1:], X.T @ misses / 300, 0.01 * l1_ratio, 0.01 * (1 - l1_ratio), 0, 1e-7)


def assert_optimal(slopes, gradient, l1, l2, signs, tolerance):
    downhill = -gradient - l2 * slopes
    assert (slopes * signs >= 0).all()
    at_zero = np.where(signs * downhill < 0, 0, np.maximum(np.abs(downhill) - l1, 0))
    assert_allclose(np.where(slopes, downhill - l1 * np.sign(slopes), at_zero), 0, 0, tolerance)


def test_sparse_classes_equal_dense_ones():
    X, y = several(200, 400, 3)
    X[np.abs(X) < 1.5] = 0
    dense, stored = (
        lw.fit(each, y, loss="multinomial", strength=0.05, folds=2)
        for each in (X, sparse.csr_array(X))
    )
    assert_allclose(column(stored), column(dense), 0, 1e-6)


@pytest.mark.parametrize("shape", [(200, 12), (40, 30), (30, 60)])
@pytest.mark.parametrize("seed", range(3))
def test_signs_equal_non_negative_least_squares(shape, seed):
    X, y = linear(*shape, seed)
    signs = np.where(np.arange(shape[1]) % 3, 1, -1)
    named = {
        name: [f"x{at}" for at in np.flatnonzero(signs == sign)]
        for name, sign in (("increasing", 1), ("decreasing", -1))
    }
    result = lw.fit(X, y, intercept=False, **named, **PLAIN)
    peer, distance = optimize.nnls(X * signs, y)
    assert np.linalg.norm(y - X @ column(result)) == pytest.approx(distance, 1e-9, 1e-5)
    assert (column(result) * signs >= 0).all()
    if shape[0] > shape[1]:
        assert_allclose(column(result), peer * signs, 1e-9, 1e-12)
        assert result.held == [f"x{at}" for at in np.flatnonzero(peer == 0)]


@pytest.mark.parametrize("case", [case for case in CASES if case != "multinomial"])
def test_a_weight_at_its_bound_is_as_if_left_out_and_has_no_p_value(case):
    plain = {"weights": "years", **PLAIN}  # with equal weights, a median may have many optima
    held = lw.fit(FRAME, **options(case, increasing=["a", "b"], **plain))
    without = lw.fit(FRAME, **options(case, features=["a", "c", "town"], **plain))
    assert held.held == ["b"]
    assert (by_term(held)["b"], by_term(held, "p")["b"], by_term(held, "se")["b"]) == (
        0,
        None,
        None,
    )
    for name in ("weight", "se"):
        assert_allclose(np.delete(column(held, name), 2), column(without, name), 1e-5, 1e-7)
    assert '"b" is held at 0' in " ".join(str(held).split())
    assert {each.code for each in held.findings} <= {
        "heteroscedastic",
        "nonlinear",
        "overdispersed",
    }


@pytest.mark.parametrize("shape", [(150, 10), (40, 300)])
@pytest.mark.parametrize("l1_ratio", [0, 0.6, 1])
@pytest.mark.parametrize("loss", ["mse", "poisson"])
@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
def test_signs_and_spared_columns_hold_under_every_penalty(shape, l1_ratio, loss, stored):
    X, y = linear(*shape)
    X, y = standardised(X), standardised(y)
    y = y if loss == "mse" else np.random.default_rng(0).poisson(np.exp(y / 2))
    rules = {
        "increasing": ["x0", "x1", "x2"],
        "decreasing": ["x3", "x4"],
        "unpenalized": ["x2", "x5"],
    }
    result = lw.fit(
        stored(X),
        y,
        loss=loss,
        penalty="elastic",
        l1_ratio=l1_ratio,
        strength=0.05,
        **rules,
        **ALONE,
    )
    signs, factors = np.zeros(shape[1]), np.ones(shape[1])
    signs[:5], factors[[2, 5]] = [1, 1, 1, -1, -1], 0
    gradient = X.T @ (result.model.predict(X) - y) / len(y)
    l1, l2 = 0.05 * l1_ratio * factors, 0.05 * (1 - l1_ratio) * factors
    assert_optimal(column(result)[1:], gradient, l1, l2, signs, 1e-7)


def test_the_absolute_loss_with_signs_equals_a_linear_programme():
    X, y = linear(80, 6)
    X = standardised(X)
    result = lw.fit(
        X,
        y,
        loss="mae",
        penalty="l1",
        strength=0.1,
        increasing=["x0", "x1", "x2"],
        unpenalized=["x2", "x3"],
        **ALONE,
    )
    costs, rows = np.array([0, 0.1, 0.1, 0, 0, 0.1, 0.1]), np.full(80, 1 / 80)
    terms = np.c_[np.ones(80), X]
    bounds = [(0, 0) if 8 <= at <= 10 else (0, None) for at in range(174)]
    peer = optimize.linprog(
        np.r_[costs, costs, rows, rows],
        A_eq=np.c_[terms, -terms, np.eye(80), -np.eye(80)],
        b_eq=y,
        bounds=bounds,
    )
    ours = np.abs(y - terms @ column(result)).mean() + costs @ np.abs(column(result))
    assert ours == pytest.approx(peer.fun, 1e-9)


@pytest.mark.parametrize("case", ["mse", "poisson", "multinomial"])
@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_a_huge_penalty_leaves_the_plain_fit_of_the_spared_columns(case, penalty):
    spared = lw.fit(
        FRAME, **options(case, penalty=penalty, strength=1e9, unpenalized=["a", "town"], **ALONE)
    )
    plain = lw.fit(FRAME, **options(case, features=["a", "town"], **PLAIN))
    for ours, theirs in zip(
        *(list(each.model.answers(FRAME).values())[-1:] for each in (spared, plain)), strict=True
    ):
        assert_allclose(ours, theirs, 1e-6, 1e-7)


def test_signs_hold_beside_a_category_of_many_levels():
    rng = np.random.default_rng(0)
    shop, (x, z) = rng.integers(900, size=6000), rng.normal(size=(2, 6000))
    table = {
        "shop": shop.astype(str),
        "x": x,
        "z": z,
        "y": np.sin(shop) + x - z + rng.normal(size=6000),
    }
    common = {"categorical": ["shop"], "strength": 0.01, **ALONE}
    held, without = (
        lw.fit(table, "y", increasing=["x", "z"], **common),
        lw.fit(table, "y", exclude=["z"], **common),
    )
    assert "blocks" in held.solver_reason
    assert_allclose(held.model.predict(table), without.model.predict(table), 0, 1e-7)


def test_a_flag_has_a_direction_whatever_its_reference():
    frame = FRAME.assign(elm=np.where(FRAME.town == "Elm", "Yes", "No"))
    for reference in ("Yes", "No"):
        given = {"features": ["a", "elm"], "reference": {"elm": reference}, **PLAIN}
        assert lw.fit(frame, "level", decreasing=["elm"], **given).held
        assert not lw.fit(frame, "level", increasing=["elm"], **given).held


@pytest.mark.filterwarnings("ignore::leastwise.PredictionWarning")
@pytest.mark.parametrize("loss", ["mse", "logistic", *COUNTED[:1]])
def test_a_monotone_curve_is_never_undone_by_a_pair(loss):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (1500, 4))
    truth = (
        X[:, 0] + np.sin(3 * X[:, 0]) + X[:, 0] * X[:, 1] - np.tanh(2 * X[:, 2]) + X[:, 1] * X[:, 3]
    )
    y = {
        "mse": truth + rng.normal(size=1500),
        "logistic": truth + rng.logistic(size=1500) > 0,
        "poisson": rng.poisson(np.exp(truth / 3)),
    }[loss]
    result = lw.fit(X, y, loss=loss, flexible=True, increasing=["x0"], decreasing=["x2"], folds=2)
    assert [pair.name for pair in result.flexible.pairs] == ["x1 × x3"]
    predict = result.model.predict_proba if loss == "logistic" else result.model.predict
    for at, sign in ((0, 1), (2, -1)):
        rows = X[:20].repeat(200, axis=0)
        rows[:, at] = np.tile(np.linspace(-5, 5, 200), 20)
        steps = sign * np.diff(predict(rows).reshape(20, 200))
        assert steps.min() >= -1e-13
        assert steps.sum(axis=1).mean() > 0.2


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"increasing": ["town"]}, "levels have no direction"),
        ({"increasing": ["aa"]}, 'Did you mean "a"'),
        ({"increasing": ["a"], "decreasing": ["a"]}, "in both"),
        ({"increasing": ["a"], "splines": True}, "use --flexible"),
        ({"increasing": ["a"], "solver": "gd"}, "cannot keep to"),
        ({"unpenalized": ["a"], "penalty": "none"}, "no effect with no penalty"),
        ({"unpenalized": ["a"], "flexible": True}, "no effect with --flexible"),
        ({"unpenalized": ["a", "b", "c", "town"]}, "nothing to penalise"),
    ],
)
def test_what_cannot_be_kept_to_is_refused(given, message):
    with pytest.raises(lw.InputError, match=message):
        lw.fit(FRAME, **options("mse", **given))
