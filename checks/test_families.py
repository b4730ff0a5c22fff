"""Counts, amounts and classes: R's figures on its own tables, and how often findings are right."""

import itertools
from collections import Counter

import numpy as np
import pytest
from families import COUNTED, options, policies
from numpy.testing import assert_allclose
from public_tables import from_r
from support import by_term, codes

import leastwise as lw

# R 4.5.3 with MASS 7.3.66, converged tightly: some terms' weights and errors, and figures.
FROM_R = {
    "MASS/Insurance": (
        {"formula": "Claims ~ C(District) + Group + Age", "exposure": "Holders"},
        {
            "(intercept)": (-1.8514130444, 0.056949492401),
            "District=4": (0.23420532798, 0.061673277229),
            "Age=30-35": (-0.15394055193, 0.068468195395),
        },
        {"deviance": 51.420032749, "aic": 388.741554},
    ),
    "MASS/quine": (
        {"formula": "Days ~ Eth + Sex + Age + Lrn", "loss": "negbin"},
        {
            "(intercept)": (2.8945799902, 0.22842461478),
            "Eth=N": (-0.56937169736, 0.15333335928),
            "Age=F2": (0.088080152114, 0.23619302865),
        },
        {"theta": 1.2748926451, "log_likelihood": -546.57550914},
    ),
    "MASS/menarche": (
        {"formula": "Menarche ~ Age", "trials": "Total"},
        {"(intercept)": (-21.226394905, 0.77068588439), "Age": (1.6319683482, 0.058953174619)},
        {"deviance": 26.703451636, "df": 23, "aic": 114.75525431},
    ),
    "AER/CreditCard": (
        {"formula": "income ~ age + owner", "loss": "gamma"},
        {
            "(intercept)": (0.6925258052088, 0.04161137512378),
            "owner=yes": (0.2333900273907, 0.02618678872216),
        },
        {"deviance": 214.375599899, "aic": 4326.5344582},
    ),
    "AER/Affairs": (
        {"formula": "affairs ~ rating + gender", "loss": "tweedie"},
        {
            "rating": (-0.4855270538744, 0.0823465619972),
            "gender=male": (0.0617477053335, 0.1991743407409),
        },
        {"deviance": 2888.91989099},
    ),
}


@pytest.mark.parametrize("name", FROM_R)
def test_rs_figures(name):
    given, terms, figures = FROM_R[name]
    result = lw.fit(from_r(name), **given)
    weights, errors = by_term(result), by_term(result, "se")
    assert_allclose([(weights[term], errors[term]) for term in terms], list(terms.values()), 1e-7)
    found = result.to_dict() | result.inference
    assert {figure: found[figure] for figure in figures} == pytest.approx(figures, 1e-7)


@pytest.mark.parametrize("case", [*COUNTED, "binomial", "multinomial"])
def test_false_alarms_are_rare(case):
    runs = [
        codes(lw.fit(policies(rows, seed), **options(case, penalty=penalty, weights=weights)))
        for rows, penalty, weights, seed in itertools.product(
            (200, 1000, 6000), ("l2", "none"), (None, "w"), range(20)
        )
    ]
    alarms = Counter(code for each in runs for code in each)
    print(f"\n{case}:", {code: f"{count / len(runs):.1%}" for code, count in alarms.items()})
    assert max(alarms.values(), default=0) < 0.05 * len(runs)


@pytest.mark.parametrize("case", ["poisson", "binomial"])
def test_twice_the_variance_is_found(case):
    found = []
    for rows, seed in itertools.product((200, 1000, 6000), range(25)):
        frame, rng = policies(rows, seed), np.random.default_rng(seed)
        means = frame.years * np.exp(0.2 * frame.a - 1)
        frame["claims"] = rng.poisson(rng.gamma(means))
        frame["wins"] = rng.binomial(frame.games, rng.beta(2, 2, rows))
        found.append("overdispersed" in codes(lw.fit(frame, **options(case))))
    print(f"\n{case}: {np.mean(found):.1%}")
    assert np.mean(found) >= 0.9


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("AER/NMES1988", {"target": "visits", "loss": "poisson"}),
        ("AER/NMES1988", {"target": "visits", "loss": "negbin"}),
        ("AER/RecreationDemand", {"target": "trips", "loss": "negbin"}),
        ("AER/CreditCard", {"target": "income", "loss": "gamma"}),
        ("ggplot2/diamonds", {"target": "price", "loss": "gamma"}),
        ("AER/Affairs", {"target": "affairs", "loss": "tweedie"}),
        ("lme4/cbpp", {"target": "incidence", "trials": "size"}),
        ("MASS/Insurance", {"target": "Claims", "exposure": "Holders"}),
    ],
)
def test_curves_do_no_harm_over_several_holdouts(name, given):
    ratios = []
    for seed in range(4):
        fits = [lw.fit(from_r(name), flexible=each, seed=seed, **given) for each in (False, True)]
        straight, flexible = (each.scores["holdout"][each.score] for each in fits)
        ratios.append(flexible / straight)
    print(f"\n{name}, {given.get('loss', '')}: {np.round(ratios, 3)}")
    assert np.mean(ratios) < 1.03
