"""Finding the pairs of columns whose effects depend on each other."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from leastwise.arrays import Floats, largest
from leastwise.flexible.additive import Additive, direction_slopes
from leastwise.flexible.knots import has_margins, thinned
from leastwise.flexible.posterior import Prior, independent_slopes
from leastwise.flexible.rows import Rows
from leastwise.flexible.smooths import Smooth, Waves, pair_smooth, waves_of
from leastwise.flexible.sums import Question, Tables
from leastwise.linalg.factorization import whiten
from leastwise.terms.axes import Axis
from leastwise.terms.lookup import Table

# The chance of a first pair where there is none.
_FALSE_ALARM = 0.03
# For each that is real, so many may be tried by chance. Their evidence then decides.
_FALSE_FOR_EACH, _HIGHEST_CHANCE = 1.0, 0.3
_LEAST_EVIDENCE, _LEAST_FOR_A_ROW = 0.5, 5e-4
_TRIED_IN_A_ROUND = 20
# Rows × features². Past this, only the columns with the largest effects are screened.
_SCREENING_WORK = 1e10
_FEATURES = 3
_MOST_KNOTS, _MOST_LEVELS = 12, 30


class PairSearch:
    """Adds pairs to a model, a round at a time."""

    def __init__(self, model: Additive, rows: Rows, most: int) -> None:
        self._model, self._rows, self._most = model, rows, most
        # A pair could undo a curve that may only go one way.
        self._mains = [each for each in model.parts if each.table.columns[0] not in model.signs]
        self._pairs: dict[tuple[int, int], Smooth] = {}
        self._coarse: dict[tuple[Axis, int], tuple[Axis, Waves]] = {}

    def add(self) -> bool:
        """Whether it found any."""
        model, rows = self._model, self._rows
        if len(self._mains) < 2 or len(self._pairs) >= self._most:
            return False
        linear = model.tables()(rows)
        if not (promising := self._screened(linear)):
            return False
        tried = [self._smooth(*key) for key in promising]
        evidence = self._first_evidence(tried, linear)
        # In a long table even a pair that is real may be too slight to be worth reading.
        least = max(_LEAST_EVIDENCE, _LEAST_FOR_A_ROW * len(rows))
        for key, smooth, gain in zip(promising, tried, evidence.tolist(), strict=True):
            if gain > least:
                self._pairs[key] = smooth
                model.smooths.append(smooth)
            else:
                rows.forget(smooth.axes)
        return bool(evidence.max() > least)

    def prune(self) -> None:
        """After a step, drop those that the others have made needless, and any beyond the most."""
        model, solved = self._model, self._model.solved
        assert solved is not None
        posterior, variances = solved.posterior, solved.variances
        spans = {
            smooth: np.arange(span.start, span.stop)
            for smooth, span, own in model.spans(solved.active)
            if len(smooth.axes) > 1 and len(own)
        }
        evidence = {each: posterior.evidence(own, variances).sum() for each, own in spans.items()}
        weak = sorted(
            (each for each in spans if evidence[each] <= _LEAST_EVIDENCE), key=evidence.__getitem__
        )
        if len(weak) > 1:
            # Twins each make the other needless, so they are weighed in turn.
            in_turn = posterior.evidence(np.concatenate([spans[each] for each in weak]), variances)
            starts = np.cumsum([0, *(len(spans[each]) for each in weak[:-1])])
            evidence |= zip(weak, np.add.reduceat(in_turn, starts), strict=True)
        best = sorted(evidence, key=evidence.__getitem__, reverse=True)[: self._most]
        for key, smooth in list(self._pairs.items()):
            if smooth not in best or evidence[smooth] <= _LEAST_EVIDENCE:
                model.smooths.remove(self._pairs.pop(key))
                self._rows.forget(smooth.axes)

    def _screened(self, linear: Floats) -> list[tuple[int, int]]:
        """With a few features U of each column, Uᵀ·diag(score)·U tests every pair at once."""
        model, rows = self._model, self._rows
        gradients, curvatures = model.loss.gradients_and_curvatures(rows.y, linear)
        scores, weights = -gradients * rows.weights, curvatures * rows.weights
        tables = [each.table for each in self._mains]
        masses = [rows.masses(table.axes, weights) for table in tables]
        sizes = np.array([own @ table.values**2 for own, table in zip(masses, tables, strict=True)])
        picked = largest(sizes, int((_SCREENING_WORK / len(rows)) ** 0.5 / _FEATURES)).tolist()
        features = {at: _features(tables[at], masses[at]) for at in picked}
        picked = [at for at in picked if features[at].shape[1]]
        if len(picked) < 2:
            return []
        values = np.hstack([rows.matrix(tables[at].axes) @ features[at] for at in picked])
        sums = (values.T * scores) @ values
        values *= values
        # The larger of the variance that the rows show, and that which the loss assumes.
        noises = scores * scores, weights * rows.weights * model.dispersion
        variances = np.maximum(*((values.T * noise) @ values for noise in noises))
        counts = np.array([features[at].shape[1] for at in picked])
        starts, freedom = counts.cumsum() - counts, np.outer(counts, counts)
        squares = sums * sums / (variances + 1e-300)
        squares = np.add.reduceat(np.add.reduceat(squares, starts, axis=0), starts, axis=1)
        # Wilson and Hilferty's normal deviate of a chi-squared.
        deviations = (np.cbrt(squares / freedom) - 1 + 2 / 9 / freedom) / np.sqrt(2 / 9 / freedom)
        left, right = np.triu_indices(len(picked), 1)
        deviations = deviations[left, right]
        clear = np.count_nonzero(deviations > NormalDist().inv_cdf(1 - _FALSE_ALARM / len(left)))
        if not (known := len(self._pairs) + int(clear)):
            return []
        # The more pairs are real, the likelier each other one is.
        chance = min(_FALSE_FOR_EACH * known / len(left), _HIGHEST_CHANCE)
        passing = np.count_nonzero(deviations > NormalDist().inv_cdf(1 - chance))
        order = np.argsort(-deviations, kind="stable")[:passing]
        keys = [
            (picked[left[at]], picked[right[at]])
            for at in order[: _TRIED_IN_A_ROUND + len(self._pairs)]
        ]
        return [key for key in keys if key not in self._pairs][:_TRIED_IN_A_ROUND]

    def _smooth(self, first: int, second: int) -> Smooth:
        axes = [self._mains[at].table.axes[0] for at in (first, second)]
        side = int(np.clip(len(self._rows) ** (1 / 3), 4, _MOST_KNOTS))
        # Beside a few levels, a number can have more knots.
        mosts = [
            _MOST_LEVELS if axis.has_levels else side * (2 if other.size <= side // 2 + 2 else 1)
            for axis, other in zip(axes, axes[::-1], strict=True)
        ]
        (left, left_waves), (right, right_waves) = map(self._coarsened, axes, mosts, strict=True)
        return pair_smooth(
            (left, right), (left_waves, right_waves), self._rows.masses((left, right))
        )

    def _coarsened(self, axis: Axis, most: int) -> tuple[Axis, Waves]:
        """On some of its knots, so that whatever a pair can draw along it, so can the curve."""
        if (axis, most) not in self._coarse:
            if axis.has_levels:
                knots = axis.knots[largest(self._rows.masses((axis,))[:-1], most)]
            else:
                knots = thinned(axis.knots[1:-1] if has_margins(axis) else axis.knots, most)
            coarse = Axis(axis.column, axis.part, knots)
            self._coarse[axis, most] = coarse, waves_of(coarse, self._rows.masses((coarse,)))
        return self._coarse[axis, most]

    def _first_evidence(self, smooths: Sequence[Smooth], linear: Floats) -> Floats:
        """Give new smooths their variances as if nothing else would move, and weigh each so."""
        model = self._model
        question = Question(model.loss, Tables(0.0, ()), [each.table for each in smooths])
        sums = question.answered(self._rows, linear)
        scores, information = direction_slopes(smooths, sums)
        for smooth in smooths:
            smooth.variances *= 50 * model.dispersion / sums.curvature
        prior = Prior(smooths, np.zeros(2))
        for _ in range(4):
            prior.update(
                *independent_slopes(prior.variances, scores, information, model.dispersion)
            )
        prior.store()
        ratios = prior.variances / model.dispersion
        seen = ratios * information
        each = scores * scores * ratios / model.dispersion / (1 + seen) - np.log1p(seen)
        evidence: Floats = np.add.reduceat(each, prior.ends[:-1]) / 2
        return evidence


def _features(table: Table, masses: Floats) -> Floats:
    """Cells × a few orthonormal functions: the column's own effect, and its broadest contrasts."""
    [axis] = table.axes
    if axis.has_levels:
        broad = 1.0 * (
            np.arange(axis.size)[:, None] == np.argsort(-masses, kind="stable")[:_FEATURES]
        )
    else:
        values, _, is_line = waves_of(axis, masses, has_margins(axis))
        broad = (values[:, ~is_line] if values.shape[1] > 2 else values)[:, :_FEATURES]
    features = np.column_stack([table.values, broad])
    features -= masses @ features / masses.sum()
    features /= np.sqrt(masses @ features**2) + 1e-100
    kept, whitener = whiten((features.T * masses) @ features, np.full(features.shape[1], 0.05))
    return (features[:, kept] @ whitener.T)[:, :_FEATURES]
