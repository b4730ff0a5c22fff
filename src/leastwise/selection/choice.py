"""Choosing among candidates by their scores in each fold, for any kind of model."""

from typing import Literal, NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints

# A score must be worse by this share before the plain choice is overruled for it.
MATERIAL = 0.005


def standard_errors(scores: Floats) -> Floats:
    """Of the mean over folds (the first axis)."""
    count = len(scores)
    deviations = scores - scores.sum(axis=0) / count
    errors: Floats = np.sqrt(
        (deviations * deviations).sum(axis=0) / (count * (count - 1) or np.inf)
    )
    return errors


def choose(scores: Floats, rule: str) -> int:
    """The position of the best candidate, or of the last one within a standard error of it."""
    means = scores.sum(axis=0)
    # Round-off must not decide between candidates that are equal.
    best = int((means <= means.min() * (1 + 1e-12)).argmax())
    if rule != "1se":
        return best
    margin = len(scores) * standard_errors(scores[:, best])
    return int(np.flatnonzero(means <= means[best] + margin)[-1])


def search_table(values: Floats, scores: Floats) -> dict[str, Floats]:
    return {"strength": values, "score": scores.mean(axis=0), "se": standard_errors(scores)}


class Guards(NamedTuple):
    """What keeps a few rows, or an early fold, from deciding."""

    # Folds × candidates, without the far-out rows. They decide if those would cost the rest much.
    calm_scores: Floats | None = None
    # Far-out rows spoil each fold's model in another way, so even calm scores may mislead about
    # the model of all the training rows. Its own scores on their calm part must not lag by more
    # than the share that a penalty can rightly cost there.
    calm_training_scores: Floats | None = None
    training_margin: float = 0.0
    # Given if the folds follow time. Early folds extrapolate from a short past, which favours
    # shrinking everything, while the last is the most like the final model's task. So the choice
    # must score within this share of the best there.
    latest_margin: float | None = None


class Choice(NamedTuple):
    position: int
    plain: int  # the position that the mean scores alone would give
    overruled_by: tuple[Literal["far-out rows", "latest fold"], ...] = ()


def choose_guarded(scores: Floats, rule: str, guards: Guards) -> Choice:
    """The plain choice stands unless a guard finds it materially worse."""
    plain = choose(scores, rule)
    choice = Choice(plain, plain)
    if guards.calm_scores is not None:
        calm, means = choose(guards.calm_scores, rule), guards.calm_scores.mean(axis=0)
        if means[plain] > (1 + MATERIAL) * means[calm]:
            choice, scores = Choice(calm, plain, ("far-out rows",)), guards.calm_scores
    if rule == "1se":
        return choice  # which asks for a stronger penalty than the best
    if guards.calm_scores is not None and guards.calm_training_scores is not None:
        allowed = _near_best(guards.calm_training_scores, guards.training_margin)
        if choice.position not in allowed:
            position = int(allowed[choose(guards.calm_scores[:, allowed], rule)])
            choice = Choice(position, plain, ("far-out rows",))
    if guards.latest_margin is not None:
        allowed = _near_best(scores[-1], guards.latest_margin)
        if choice.position not in allowed:
            position = int(allowed[choose(scores[:, allowed], rule)])
            choice = Choice(position, plain, (*choice.overruled_by, "latest fold"))
    return choice


def _near_best(scores: Floats, margin: float) -> Ints:
    return np.flatnonzero(scores <= (1 + margin) * scores.min())
