"""What a model minimises. Each loss is one file, and nothing outside asks which one it has."""

from leastwise.losses.huber import Huber
from leastwise.losses.logistic import Logistic
from leastwise.losses.loss import KinkedLoss, Loss, ScaledLoss, SmoothLoss
from leastwise.losses.quantile import Absolute, Pinball
from leastwise.losses.squared import Squared

__all__ = ["LOSSES", "KinkedLoss", "Loss", "ScaledLoss", "SmoothLoss", "usual_loss"]

LOSSES: dict[str, type[Loss]] = {
    kind.name: kind for kind in (Squared, Absolute, Pinball, Huber, Logistic)
}


def usual_loss(has_classes: bool) -> Loss:
    return Logistic() if has_classes else Squared()
