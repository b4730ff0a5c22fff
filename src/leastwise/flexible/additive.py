"""A sum of smooths, and one step of Newton's method for its coefficients and its prior."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats, Ints, largest
from leastwise.flexible.monotone import curve_steps, with_no_negative
from leastwise.flexible.posterior import Posterior, Prior, independent_slopes
from leastwise.flexible.products import Block
from leastwise.flexible.smooths import Smooth
from leastwise.flexible.sums import Question, Source, Sums, Tables
from leastwise.losses import SmoothLoss
from leastwise.terms.axes import Axis
from leastwise.terms.lookup import Table

# A direction is solved for once its prior variance is this share of its noise.
_VISIBLE = 0.1
# As many as this, or as the columns themselves need, up to the second.
_USUAL_DIRECTIONS, MOST_DIRECTIONS = 700, 1500
_MOST_HALVINGS = 12
# A step that moves the linear predictor less than this, in the root mean square, needs no check.
_SHORT_STEP = 0.05
_LONGEST_LEVEL_STEP = 2.0


@dataclass(eq=False)
class ManyLevels:
    """A category too large to solve for with the rest. It is fitted to their residuals."""

    table: Table
    variance: float
    freedom: float = 0.0
    errors: Floats = field(default_factory=lambda: np.empty(0))


class Solved(NamedTuple):
    """The directions that a step solved for."""

    active: Ints  # among all directions, end to end
    posterior: Posterior
    variances: Floats  # of their priors
    means: Floats  # weighted by curvature


@dataclass(eq=False)
class Additive:
    loss: SmoothLoss
    has_dispersion: bool
    intercept: float
    dispersion: float
    smooths: list[Smooth]
    large: list[ManyLevels]
    shared: Floats  # the variances of the components that smooths share
    signs: Mapping[int, int]  # of the columns that may only go one way
    solved: Solved | None = None
    # Each table's share of the rows in each cell, if the last step was asked to count them.
    masses: dict[tuple[Axis, ...], Floats] = field(default_factory=dict)

    @property
    def parts(self) -> list[Smooth | ManyLevels]:
        return [*self.smooths, *self.large]

    @property
    def _room(self) -> int:
        mains = (each for each in self.smooths if len(each.axes) == 1)
        needed = sum(len(each.coef) if each.axes[0].has_levels else 3 for each in mains)
        return min(max(needed, _USUAL_DIRECTIONS), MOST_DIRECTIONS)

    def tables(self) -> Tables:
        return Tables(self.intercept, [each.table for each in self.parts])

    def spans(self, active: Ints) -> Iterator[tuple[Smooth, slice, Ints]]:
        """Each smooth, where it lies among the `active` directions, and its own numbers."""
        ends = np.cumsum([0, *(len(each.coef) for each in self.smooths)])
        places = active.searchsorted(ends).tolist()
        for at, smooth in enumerate(self.smooths):
            span = slice(places[at], places[at + 1])
            yield smooth, span, active[span] - ends[at]

    def blocks(self, active: Ints) -> list[Block]:
        return [(each.axes, each.basis[:, own]) for each, _, own in self.spans(active) if len(own)]

    def _set_coef(self, coef: Floats) -> None:
        start = 0
        for smooth in self.smooths:
            smooth.coef = coef[start : (start := start + len(smooth.coef))]

    def step(
        self, source: Source, updates: int, most: int | None = None, counts: bool = False
    ) -> bool:
        """With `updates` of the prior, on at `most` so many directions. Says if it was short."""
        prior, old = Prior(self.smooths, self.shared), _joined([each.coef for each in self.smooths])
        information = _joined([each.information for each in self.smooths]) * source.weight
        seen = prior.variances * information / self.dispersion
        active = np.flatnonzero(seen > _VISIBLE)
        active = active[largest(seen[active], most or self._room)]
        kept, start = np.zeros(len(old)), self.intercept
        kept[active] = old[active]
        self._set_coef(old := kept)
        model = self.tables()
        tables = model.tables if counts else model.tables[: len(self.smooths)]
        sums = source(Question(self.loss, model, tables, self.blocks(active), counts))
        ends = np.cumsum([len(table.values) for table in tables], dtype=np.intp)
        by_table = zip(tables, np.split(sums.cell_weights / sums.weight, ends), strict=False)
        self.masses = {table.axes: masses for table, masses in by_table} if counts else {}
        means = sums.products[0, 1:] / sums.curvature
        gram = sums.products[1:, 1:] - np.outer(means, sums.products[0, 1:])
        solved = self._solve(prior, sums, gram, means, active, old, updates)
        if self.signs:
            steps = curve_steps(self.spans(solved.active), self.signs, len(solved.active))
            solved = solved._replace(posterior=with_no_negative(solved.posterior, steps))
        self.solved = solved
        prior.store()
        new = np.zeros(len(old))
        new[solved.active] = solved.posterior.coef
        change = (new - old)[active]
        shift = sums.score / sums.curvature - float(means @ change)
        mean_square = change @ gram @ change / sums.curvature + (sums.score / sums.curvature) ** 2
        precisions = np.zeros(len(old))
        precisions[solved.active] = self.dispersion / solved.variances
        for halvings in range(_MOST_HALVINGS):
            coef = old + (new - old) / 2**halvings
            self._set_coef(coef)
            self.intercept = start + shift / 2**halvings
            if self.loss.is_quadratic or mean_square < _SHORT_STEP**2:
                break
            after = source(Question(self.loss, self.tables())).loss
            # With slack for the directions that left the active set on the way.
            if after + precisions @ (coef**2 - old**2) / 2 <= sums.loss + self.dispersion * 2:
                break
        self._step_levels(source)
        return bool(mean_square < _SHORT_STEP**2)

    def _solve(
        self,
        prior: Prior,
        sums: Sums,
        gram: Floats,
        means: Floats,
        active: Ints,
        old: Floats,
        updates: int,
    ) -> Solved:
        scores, information = direction_slopes(self.smooths, sums)
        right = scores[active] + gram @ old[active]
        # The squared residuals of the linearised problem, with every coefficient at 0.
        squares = (
            sums.pearson - sums.score**2 / sums.curvature + old[active] @ (right + scores[active])
        )
        rows: float = sums.weight - 1 - sum(each.freedom for each in self.large)
        while True:
            variances = prior.variances
            posterior = Posterior.of(gram, right, variances[active], self.dispersion)
            if not updates:
                return Solved(active, posterior, variances[active], means)
            if self.has_dispersion:
                left = float(squares - posterior.coef @ (2 * right - gram @ posterior.coef))
                left = max(left, 1e-9 * float(squares), 1e-12 * self.dispersion * sums.weight)
                self.dispersion = left / max(
                    rows - float(posterior.freedom.sum()), 0.05 * sums.weight
                )
            gains, costs = independent_slopes(variances, scores, information, self.dispersion)
            if not old.any():
                # The scores still hold all that the active directions are about to explain.
                gains[:] = costs[:] = 0
            gains[active] = (posterior.coef / variances[active]) ** 2
            costs[active] = posterior.freedom / variances[active]
            prior.update(gains, costs)
            updates -= 1
            stays = (prior.variances * information)[active] > _VISIBLE / 2 * self.dispersion
            if not stays.all():
                kept = np.flatnonzero(stays)
                gram, right, means = gram.take(kept, 0).take(kept, 1), right[kept], means[kept]
                # Their scores were taken with their effects in place, and so say nothing.
                scores[active[~stays]] = information[active[~stays]] = 0
                active = active[kept]

    def _step_levels(self, source: Source) -> None:
        for category in self.large:
            sums = source(Question(self.loss, self.tables(), [category.table]))
            old, information = category.table.values, sums.cell_curvatures
            scores = sums.cell_scores + information * (old - sums.score / sums.curvature)
            for _ in range(8):
                gains, costs = independent_slopes(
                    category.variance, scores, information, self.dispersion
                )
                category.variance *= float(gains.sum() / costs.sum())
            shrunk = category.variance / (self.dispersion + category.variance * information)
            change = scores * shrunk - old
            if not self.loss.is_quadratic:
                change = change.clip(-_LONGEST_LEVEL_STEP, _LONGEST_LEVEL_STEP)
            category.table = Table(category.table.axes, old + change)
            category.freedom = float(information @ shrunk)
            category.errors = np.sqrt(shrunk * self.dispersion)
            self.intercept += (sums.score - float(information @ change)) / sums.curvature


def _joined(arrays: Sequence[Floats]) -> Floats:
    return np.concatenate([[], *arrays])


def direction_slopes(smooths: Sequence[Smooth], sums: Sums) -> tuple[Floats, Floats]:
    """Each direction's score and information about the mean. The smooths keep the latter."""
    scores, start, level = [], 0, sums.score / sums.curvature
    for smooth in smooths:
        cells = slice(start, start := start + len(smooth.basis))
        masses = sums.cell_curvatures[cells]
        scores.append((sums.cell_scores[cells] - level * masses) @ smooth.basis)
        information = masses @ smooth.squares - (masses @ smooth.basis) ** 2 / sums.curvature
        smooth.information = np.maximum(information, 0) / sums.weight
    return _joined(scores), _joined([each.information for each in smooths]) * sums.weight
