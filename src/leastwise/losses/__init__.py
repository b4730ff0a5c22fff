"""What a model minimises. Each loss is one file, and outside it only its form is asked about."""

from leastwise.losses.binomial import Binomial
from leastwise.losses.huber import Huber
from leastwise.losses.logistic import Logistic
from leastwise.losses.loss import KinkedLoss, Loss, ScaledLoss, SmoothLoss
from leastwise.losses.multinomial import Multinomial
from leastwise.losses.negative_binomial import NegativeBinomial
from leastwise.losses.quantile import Absolute, Pinball
from leastwise.losses.squared import Squared
from leastwise.losses.tweedie import Gamma, Poisson, Tweedie

__all__ = [
    "LOSSES",
    "Binomial",
    "KinkedLoss",
    "Logistic",
    "Loss",
    "Multinomial",
    "NegativeBinomial",
    "Poisson",
    "ScaledLoss",
    "SmoothLoss",
    "Squared",
]

LOSSES: dict[str, type[Loss]] = {
    kind.name: kind
    for kind in (
        *(Squared, Absolute, Pinball, Huber),
        *(Logistic, Multinomial),
        *(Poisson, NegativeBinomial, Gamma, Tweedie),
    )
}
