"""Score tests on the sample: what a further term would gain, and whether that is beyond chance.

They use the loss's own gradient and curvature, so they hold for rare classes and for quantiles.
"""

from typing import NamedTuple

import numpy as np

from leastwise.arrays import Flags, Floats
from leastwise.explain.findings.evidence import Evidence
from leastwise.losses import SmoothLoss

_SCREENED_ROWS = 5000


class Gain(NamedTuple):
    share: float  # of the loss, less what chance gives
    statistic: float  # chi-squared, on as many degrees of freedom as there are new terms


class ScoreTest(NamedTuple):
    """An entry for each drawn row. Scores are minus the gradients; all are weighted."""

    scores: Floats
    curvatures: Floats
    # Of each score: what the loss assumes, and what the row shows. Chance is judged by the larger
    # total, since the first is too small for uneven errors and the second for rare events.
    assumed_variances: Floats
    seen_variances: Floats
    total: float  # twice the loss
    unclipped: Floats  # the scores with their outliers, on the scale of the same total
    longest_step: float  # of the linear predictor, over which the curvature holds

    @staticmethod
    def of(evidence: Evidence, drawn: slice | Flags) -> ScoreTest | None:
        loss, sample = evidence.loss, evidence.residuals.sample
        y, linear, weights = sample.y[drawn], sample.fitted[drawn], sample.weights[drawn]
        weights, curvatures, total = weights / weights.max(), np.ones(len(y)), 0.0
        if isinstance(loss, SmoothLoss) and not loss.is_quadratic:
            gradients, curvatures = loss.gradients_and_curvatures(y, linear)
            whole = gradients
            total = 2 * float(weights @ loss.values(y, linear))
        else:
            whole = loss.tuned(y, linear, weights).gradients(y, linear)
            gradients = _clipped(whole)
        weighted = weights * curvatures
        gradients = gradients - curvatures * (weights @ gradients / weighted.sum())
        squares = gradients * gradients
        if not (spread := float(weights @ squares)):
            return None
        unclipped = -weights * whole * (1 if total else (spread / (weights @ whole**2)) ** 0.5)
        repeats = sample.weights[drawn] if evidence.settings.weights_are == "counts" else 1.0
        factors = weights * weights / (repeats * evidence.distinct_share)
        assumed = factors * curvatures * (spread / weighted.sum())
        return ScoreTest(
            -weights * gradients,
            weighted,
            assumed,
            factors * squares,
            total or spread,
            unclipped,
            loss.link.sweep or np.inf,
        )

    def thinned(self) -> tuple[ScoreTest, slice]:
        """On enough of the rows to pick out what is worth testing on all; and which those are."""
        # Rare classes say little a row, and need them all.
        step = 1 + len(self.scores) // _SCREENED_ROWS if self.longest_step == np.inf else 1
        some = slice(None, None, step)
        scores, curvatures = self.scores[some], self.curvatures[some]
        scores = scores - curvatures * (scores.sum() / curvatures.sum())
        return self._replace(scores=scores, curvatures=curvatures, total=self.total / step), some

    def variance(self, change: Floats) -> float:
        """Of the scores' sum along a change of the linear predictor."""
        squares = change * change
        return float(max(squares @ self.assumed_variances, squares @ self.seen_variances))

    def gain(self, present: Floats, new: Floats) -> Gain:
        """Of the `new` terms beside a constant and those `present`. Each is terms × rows."""
        terms = np.vstack([np.ones(len(self.scores)), present, new])
        gram, first = (terms * self.curvatures) @ terms.T, 1 + len(present)
        gram.flat[:: len(gram) + 1] = gram.diagonal() * (1 + 1e-9) + 1e-12 * gram[0, 0]
        lower = np.linalg.cholesky(gram)
        both = np.linalg.solve(lower, terms @ np.array([self.scores, self.unclipped]).T)
        both[:first] = 0
        whitened, (gained, with_outliers) = both[:, 0], (both * both).sum(axis=0).tolist()
        variance = self.variance(np.linalg.solve(lower.T, whitened) @ terms)
        statistic = gained * gained / variance if variance else 0.0
        share = min(gained, with_outliers) * (1 - len(new) / (statistic or np.inf)) / self.total
        return Gain(min(share, 0.99), statistic)


def _clipped(gradients: Floats) -> Floats:
    """So that one wild row cannot pass for a pattern."""
    centred = gradients - gradients.sum() / len(gradients)
    reach = 5 * np.abs(centred).sum() / len(centred)
    clipped: Floats = np.minimum(np.maximum(centred, -reach), reach)
    return clipped
