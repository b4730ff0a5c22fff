import numpy as np
import pytest
from support import linear

import leastwise as lw


def held_out_rows(data, target, **options):
    """The rows that each fold is scored on, and then the holdout's, as a model sees them."""
    asked = []

    class Spy:
        def fit(self, X, y):
            self.seen = set(X[:, 0])

        def predict(self, X):
            asked.append((self.seen, set(X[:, 0]) - self.seen))
            return np.zeros(len(X))

    lw.cross_validate(Spy, data, target, standardize=False, **options)
    return [[sorted(round(row) for row in rows) for rows in pair] for pair in asked]


def numbered(rows):
    return np.arange(rows, dtype=float), np.random.default_rng(0).normal(size=rows)


@pytest.mark.parametrize("rows", [53, 1000, 20_011])
def test_shuffled_blocks_have_exact_sizes_and_follow_the_seed(rows):
    *folds, (training, holdout) = held_out_rows(*numbered(rows))
    assert (len(training), len(holdout)) == (rows * 4 // 5, rows - rows * 4 // 5)
    assert [len(held) for _, held in folds] == [len(each) for each in np.array_split(training, 5)]
    assert sorted(row for _, held in folds for row in held) == training
    assert abs(np.mean(holdout) / rows - 0.5) < 2 / rows**0.5
    assert (
        held_out_rows(*numbered(rows))[-1][1]
        == holdout
        != held_out_rows(*numbered(rows), seed=1)[-1][1]
    )


def test_time_folds_learn_only_from_the_past():
    *folds, (_, holdout) = held_out_rows(*numbered(100), split="time", folds=3)
    assert holdout == list(range(80, 100))
    assert folds == [[list(range(end)), list(range(end, end + 20))] for end in (20, 40, 60)]


@pytest.mark.parametrize("split", ["shuffled", "ordered", "time"])
def test_groups_stay_together(split):
    groups = np.random.default_rng(0).geometric(0.1, 500).astype(str)
    blocks = held_out_rows(*numbered(500), group=groups, split=split)
    assert len(blocks) == 6
    for training, held in blocks:
        assert held and not set(groups[training]) & set(groups[held])


def test_classes_are_spread_evenly():
    x, _ = numbered(1000)
    y = (x % 20 == 0).astype(float)
    assert [y[held].sum() for _, held in held_out_rows(x, y)] == [8] * 5 + [10]


def test_the_one_standard_error_rule_takes_the_strongest_value_in_reach():
    result = lw.fit(*linear(200, 10, noise=3), select="1se")
    strengths, scores, errors = result.search_values.values()
    assert result.strength == strengths[scores <= scores.min() + errors[scores.argmin()]].max()
    assert result.strength > strengths[scores.argmin()]
