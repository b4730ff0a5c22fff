"""Squared loss as a function of the coefficients alone."""

from typing import NamedTuple

from leastwise.arrays import Floats
from leastwise.linalg.gram import Gram
from leastwise.linalg.moments import Moments
from leastwise.linalg.scaling import Scaling
from leastwise.solvers.forms import Form, gram_in
from leastwise.solvers.path import Path


class Quadratic(NamedTuple):
    """Minimise slopesᵀ C slopes / 2 - cross · slopes, where C is the centred Gram matrix.

    The intercept follows from the slopes. Until it is filled in, its place holds 0.
    """

    gram: Gram
    cross: Floats  # the weighted mean of z y, centred as C is
    level: float  # the target's mean; 0 with no intercept
    scale: float  # the target's spread

    @staticmethod
    def of(moments: Moments, scaling: Scaling, form: Form) -> Quadratic:
        """`moments` must be about the scaling's centre."""
        products, marginals = moments.products, moments.marginals
        with_target = products.against_last() / moments.weight
        cross = (with_target - marginals.mean * with_target[0]) * scaling.inverse_scale
        if not scaling.intercept:
            cross += scaling.from_stack(marginals.mean) * marginals.target_mean
        cross[0] = 0
        gram = gram_in(form, products, moments.weight, scaling)
        level = marginals.target_mean * scaling.intercept
        return Quadratic(gram, cross, level, marginals.target_scale)

    def with_intercept(self, slopes: Floats) -> Floats:
        """Fill it in, in place."""
        slopes[..., 0] = self.level - slopes[..., 1:] @ self.gram.mean[1:]
        return slopes

    def completed(self, path: Path) -> Path:
        return path._replace(coef=self.with_intercept(path.coef))
