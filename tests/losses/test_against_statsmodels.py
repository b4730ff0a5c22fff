"""Unpenalised weights, errors and deviance, against statsmodels' on the same rows."""

import numpy as np
import pytest
import statsmodels.api as sm
from families import options, policies
from numpy.testing import assert_allclose
from scipy import optimize, stats
from support import PLAIN, column

import leastwise as lw

FRAME = policies()
X = sm.add_constant(FRAME[["a", "b", "c"]]).assign(Elm=FRAME.town == "Elm", Oak=FRAME.town == "Oak")
X = X.to_numpy(float)
LOG = sm.families.links.Log()
TIGHT = {"tol": 1e-14, "tol_criterion": "params"}


def glm(case, **more):
    years, shift = {"exposure": FRAME.years}, {"offset": FRAME["shift"]}
    y, family, sizes = {
        "poisson": (FRAME.claims, sm.families.Poisson(), years),
        "gamma": (FRAME.cost, sm.families.Gamma(LOG), shift),
        "tweedie": (FRAME.paid, sm.families.Tweedie(LOG, 1.5), years),
        "binomial": (np.c_[FRAME.wins, FRAME.games - FRAME.wins], sm.families.Binomial(), {}),
        "logistic": (1.0 * (FRAME.churn == "yes"), sm.families.Binomial(), shift),
        "mse": (FRAME.level, sm.families.Gaussian(), shift),
    }[case]
    return sm.GLM(np.asarray(y), X, family, **sizes, **more)


def assert_same_table(result, weights, errors):
    assert_allclose(column(result), weights, 1e-7)
    assert_allclose(column(result, "se"), errors, 1e-7)


@pytest.mark.parametrize("case", ["poisson", "gamma", "tweedie", "binomial", "logistic", "mse"])
def test_weights_errors_deviance_and_predictions(case):
    result, peer = lw.fit(FRAME, **options(case, **PLAIN)), glm(case).fit(**TIGHT)
    assert_same_table(result, peer.params, peer.bse)
    ours = result.model.answers(FRAME)
    ours = ours.get("probability", ours["prediction"])
    assert_allclose(ours, peer.fittedvalues, 1e-7)
    if case != "mse":
        assert result.inference["deviance"] == pytest.approx(peer.deviance, 1e-9)
        assert_allclose(column(result, "ratio"), np.exp(peer.params), 1e-7)
    if case in ("poisson", "binomial", "logistic"):
        assert result.inference["aic"] == pytest.approx(peer.aic, 1e-9)
        limits = np.c_[column(result, "ratio_low"), column(result, "ratio_high")]
        assert_allclose(limits, np.exp(peer.conf_int()), 1e-7)


@pytest.mark.parametrize("case", ["poisson", "gamma", "tweedie", "binomial"])
def test_leverage_and_robust_errors(case):
    result, peer = lw.fit(FRAME, **options(case, errors="robust", **PLAIN)), glm(case).fit(**TIGHT)
    leverage = peer.get_hat_matrix_diag(observed=False)
    assert_allclose(result.diagnostics()["leverage"], leverage, 1e-6)
    scores = peer.model.score_obs(peer.params, scale=1) / (1 - leverage[:, None])
    bread = np.asarray(peer.normalized_cov_params)
    assert_same_table(result, peer.params, np.sqrt(np.diag(bread @ scores.T @ scores @ bread)))


def test_the_gamma_likelihood_is_at_the_mean_deviance():
    result = lw.fit(FRAME, **options("gamma", **PLAIN))
    spread = result.inference["deviance"] / len(FRAME)
    each = stats.gamma.logpdf(FRAME.cost, 1 / spread, scale=result.model.predict(FRAME) * spread)
    assert result.inference["aic"] == pytest.approx(2 * 7 - 2 * each.sum(), 1e-10)


def test_theta_and_the_weights_are_the_joint_maximum():
    result = lw.fit(FRAME, **options("negbin", **PLAIN))
    joint = sm.NegativeBinomial(FRAME.visits.to_numpy(), X, exposure=FRAME.years.to_numpy())
    best = optimize.root(joint.score, joint.fit(disp=0).params, jac=joint.hessian, tol=1e-13).x
    assert result.to_dict()["theta"] == pytest.approx(1 / best[-1], 1e-7)
    family = sm.families.NegativeBinomial(alpha=best[-1])
    peer = sm.GLM(FRAME.visits, X, family, exposure=FRAME.years).fit(**TIGHT)
    assert_same_table(result, best[:-1], peer.bse)
    assert result.inference["deviance"] == pytest.approx(peer.deviance, 1e-7)
    assert result.inference["aic"] == pytest.approx(peer.aic + 2, 1e-9)


@pytest.mark.parametrize("reference", ["cat", "eel"])
@pytest.mark.parametrize("clustered", [False, True])
def test_several_classes(reference, clustered):
    frame = FRAME.assign(firm=np.arange(len(FRAME)) // 8)
    more = {"reference": {"kind": reference}, "cluster": "firm" if clustered else None}
    result = lw.fit(frame, **options("multinomial", **PLAIN, **more))
    assert result.classes[0] == reference
    model = sm.MNLogit(frame.kind.map(result.classes.index).to_numpy(), X)
    peer = model.fit(disp=0, tol=1e-14)
    errors = peer.bse
    if clustered:
        sums = model.score_obs(peer.params.ravel("F")).reshape(50, 8, -1).sum(axis=1)
        meat = sums.T @ sums * 50 / 49 * 799 / 788
        errors = np.sqrt(np.diag(peer.cov_params() @ meat @ peer.cov_params())).reshape(2, -1).T
    assert_same_table(result, peer.params.ravel(), errors.ravel())
    assert result.inference["deviance"] == pytest.approx(-2 * peer.llf, 1e-10)
    assert result.inference["aic"] == pytest.approx(peer.aic, 1e-10)
    assert_allclose(result.model.predict_proba(frame), peer.predict(X), 1e-7)


def test_robust_errors_of_two_classes_do_not_depend_on_the_loss():
    plain = {"target": "churn", "features": ["a", "town"], "errors": "robust", **PLAIN}
    two, several = (lw.fit(FRAME, loss=loss, **plain) for loss in ("logistic", "multinomial"))
    assert_same_table(several, column(two), column(two, "se"))
