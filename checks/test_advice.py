"""On real tables, following the advice helps, and what is said to matter most does."""

import numpy as np
import pytest
from public_tables import NAMES, UNLUCKY_FOR_CURVES, from_r, load
from support import codes, findings, quietly

import leastwise as lw

# These remedies make a flattering score honest, so it is meant to get worse.
CORRECTS_THE_SCORE = {"leak", "time_order"}


@pytest.mark.parametrize("options", [{}, {"penalty": "none"}], ids=["default", "unpenalised"])
@pytest.mark.parametrize("name", NAMES)
def test_every_remedy_is_accepted_and_does_no_harm(name, options, request):
    if name == "MASS/cpus" and not options:
        request.applymarker(UNLUCKY_FOR_CURVES)
    frame, target = load(name)
    before = lw.fit(frame, target, **options)
    for finding in [finding for finding in before.findings if finding.remedy]:
        after = lw.fit(frame, target, **options | finding.remedy)
        if finding.code not in CORRECTS_THE_SCORE and after.rows == before.rows:
            ours, theirs = (each.scores["holdout"][before.score] for each in (after, before))
            assert ours < theirs + 2 * before.spread["holdout"], finding.message


def gain(result):
    name = "mse" if result.score == "rmse" else result.score
    return result.baseline["cv"][name] - result.scores["cv"][name]


@pytest.mark.parametrize("name", NAMES)
def test_the_top_five_keep_the_gain_that_their_shares_say(name):
    frame, target = load(name)
    whole = lw.fit(frame, target)
    assert sum(entry["share"] for entry in whole.importance) == pytest.approx(1)
    top = [entry for entry in whole.importance if "rest" not in entry][:5]
    few = lw.fit(frame, target, features=[name for entry in top for name in entry["columns"]])
    assert gain(few) / gain(whole) >= min(0.75, sum(entry["share"] for entry in top))
    most = whole.baseline["cv"][whole.score] - whole.scores["cv"][whole.score]
    assert max(entry["rise"] for entry in whole.importance) <= most


def place(result, column):
    return next(at for at, each in enumerate(result.importance, 1) if column in each["columns"])


def test_a_column_is_not_hidden_by_its_stand_ins():
    assert place(lw.fit(from_r("modeldata/lending_club"), "Class"), "int_rate") <= 2
    assert place(lw.fit(from_r("modeldata/ames"), "Sale_Price"), "Gr_Liv_Area") <= 5


def test_a_rise_in_log_loss_is_that_of_a_refit():
    frame = from_r("AER/CreditCard")
    whole = lw.fit(frame, "card")
    first = whole.importance[0]
    without = lw.fit(frame, "card", exclude=first["columns"], strength=whole.strength)
    rise = without.scores["cv"]["log_loss"] - whole.scores["cv"]["log_loss"]
    assert first["rise"] == pytest.approx(rise, rel=0.05)


@pytest.mark.parametrize(
    ("name", "target", "code", "columns"),
    [
        ("ISLR/Wage", "wage", "leak", ("logwage",)),
        ("AER/CreditCard", "card", "leak", ("share",)),
        ("quantreg/engel", "foodexp", "heteroscedastic", ("foodexp",)),
        ("ggplot2/diamonds", "price", "impossible", ("price",)),
    ],
)
def test_known_faults_are_found(name, target, code, columns):
    assert [each.columns for each in findings(lw.fit(from_r(name), target), code)] == [columns]


def test_a_yearly_series_puts_its_standard_errors_in_doubt():
    formula = "lprepop ~ lmincov + lusgnp + lprgnp + t"
    [finding] = findings(lw.fit(from_r("wooldridge/prminwge"), formula=formula), "time_order")
    assert "standard errors" in finding.message


def test_only_columns_that_overlap_are_named_together():
    frame = from_r("modeldata/mlc_churn")
    for finding in findings(lw.fit(frame, "churn"), "collinear"):
        numbers = frame[list(finding.columns)].replace({"yes": 1, "no": 0}).astype(float)
        assert np.abs(numbers.corr().to_numpy()).min() > 0.9


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("wooldridge/jtrain2", "re78 ~ train"),
        ("wooldridge/jtrain2", "re78 ~ train + age + educ + black + hisp + married + re74 + re75"),
        ("wooldridge/bwght", "bwght ~ cigs + faminc"),
        ("wooldridge/ceosal1", "lsalary ~ roe"),
        ("wooldridge/sleep75", "sleep ~ totwrk"),
        ("wooldridge/crime1", "narr86 ~ pcnv + ptime86 + qemp86"),
        ("MASS/birthwt", "low ~ smoke"),
        ("datasets/PlantGrowth", "weight ~ group"),
    ],
)
@pytest.mark.parametrize("penalty", ["none", "l2"])
def test_textbook_effects_are_not_denied(name, formula, penalty):
    assert "no_signal" not in codes(lw.fit(from_r(name), formula=formula, penalty=penalty))


AMOUNTS = {
    "ggplot2/diamonds": "price",
    "Ecdat/Computers": "price",
    "AER/CPS1988": "wage",
    "AER/CPSSW8": "earnings",
    "AER/NMES1988": "visits",
    "COUNT/rwm": "docvis",
}


@pytest.mark.parametrize("name", AMOUNTS)
def test_intervals_cover_each_fifth_of_the_predictions(name):
    target, *left_out = AMOUNTS[name].split()
    frame, covered = from_r(name).drop(columns=left_out), []
    for seed in range(4):
        is_new = np.random.default_rng(seed).random(len(frame)) < 0.4
        model, new = lw.fit(frame[~is_new], target).model, frame[is_new]
        answers = quietly(model.answers, new, 0.9)
        is_within = ((answers["low"] <= new[target]) & (new[target] <= answers["high"])).to_numpy()
        fifths = np.array_split(answers["prediction"].argsort(), 5)
        covered.append([is_within[rows].mean() for rows in fifths])
        assert answers["low"].min() >= 0
    by_fifth = np.mean(covered, axis=0)
    print(name, by_fifth.round(3))
    assert by_fifth.min() >= 0.86 and by_fifth.max() <= 0.94
