"""scikit-learn estimators over the same engine. They need the extra `leastwise[sklearn]`."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from leastwise import api
from leastwise.arrays import Floats, Ints
from leastwise.errors import InputError
from leastwise.fitting.splits import search_splits
from leastwise.losses import LOSSES
from leastwise.losses.links import LOG, LOGIT
from leastwise.losses.multinomial import softmax
from leastwise.model import PredictingModel
from leastwise.options import make_options
from leastwise.tables import check_row_order, column_names
from leastwise.terms.sizes import SIZE_DUTIES

__all__ = ["LinearRegressor", "LogisticClassifier"]

# The engine checks for infinity itself, in a pass that it has to make anyway.
_NUMBERS = {"accept_sparse": "csr", "ensure_all_finite": False}
_COLUMN_LISTS = ("features", "exclude", "categorical", "increasing", "decreasing", "unpenalized")


@dataclass(kw_only=True, eq=False, repr=False)
class _Estimator(BaseEstimator):  # type: ignore[misc]
    penalty: str | None = None
    l1_ratio: float | None = None
    strength: Any = None
    grid: Any = None
    select: str | None = None
    cv: Any = None
    split: str | None = None
    time: Any = None
    seed: int = 0
    features: Any = None
    exclude: Any = None
    categorical: Any = None
    reference: Any = None
    splines: bool = False
    flexible: bool = False
    pairs: int | None = None
    increasing: Any = None
    decreasing: Any = None
    unpenalized: Any = None
    offset: Any = None
    missing: str = "impute"
    standardize: bool = True
    intercept: bool = True
    errors: str | None = None
    weights_are: str | None = None
    solver: str = "auto"
    learning_rate: float | None = None
    epochs: int | None = None
    cv_epochs: int | None = None
    literal: Any = None
    threads: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _checked(self, X: Any, reset: bool) -> Any:
        """A frame with text or dates as it is; anything else as an array."""
        if reset:
            self._takes_frames = _has_text(X)
            self._labels = list(getattr(X, "columns", ())) if not self._takes_frames else []
        if self._takes_frames:
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, ensure_min_samples=3 if reset else 1, **_NUMBERS)

    def _names_for(self, X: Any) -> list[str] | None:
        """The training frame's names, if `X` has none, or lost them in being checked."""
        is_bare = not self._takes_frames or (
            isinstance(X, np.ndarray | list | tuple)
            and not any(isinstance(row, Mapping) for row in X[:1])
        )
        return (
            list(self.feature_names_in_) if is_bare and hasattr(self, "feature_names_in_") else None
        )

    def _fit(self, X: Any, y: Floats, weights: Any, groups: Any, **fixed: Any) -> Floats:
        """Returns the intercepts and then the weights, as terms × outputs."""
        check_consistent_length(X, y)
        options = self.get_params() | fixed | {"holdout": 0, "weights": _row_weights(weights, y)}
        options["names"] = names = self._names_for(X)
        if names and self.features is None and self.exclude is None:
            # So that coef_ has an entry even for one named "id".
            sizes = [options.get(duty) for duty in SIZE_DUTIES]
            options["features"] = [name for name in column_names(names) if name not in sizes]
        # A frame's integer labels are lost when it becomes an array.
        places = {label: f"x{at}" for at, label in enumerate(self._labels if not names else ())}
        for option in _COLUMN_LISTS if places else ():
            if (given := options[option]) is not None:
                labels = [given] if isinstance(given, str | Integral) else given
                options[option] = [places.get(label, label) for label in labels]
        cv, search = options.pop("cv"), None
        if cv is None or isinstance(cv, Integral):
            options |= {"folds": cv, "group": groups}
        elif self.split:
            raise InputError("split would have no effect when cv gives the splits.")
        else:
            splits = list(check_cv(cv, y, classifier=is_classifier(self)).split(X, y, groups))
            if (folds := _as_folds(splits, len(y))) is not None:
                options["fold_column"] = folds
            else:
                if is_classifier(self):
                    _check_classes(y, splits)
                parts = (_split(X, y, options["weights"], *rows) for rows in splits)
                # A flexible model has no λ to choose on them.
                found = (
                    None
                    if self.flexible
                    else search_splits(X, make_options(target=y, **options), parts)
                )
                options |= {"folds": 0, "cv_epochs": None, "grid": None, "select": None}
                if found:
                    options["strength"], search = found
        result = api.fit(X, y, **options)
        self.result_ = result.detached(search_values=search or result.search_values)
        self._model = PredictingModel(result.model.parameters, is_linear=is_classifier(self))
        # With no penalty, the first of several classes has no weights.
        outputs, listed = result.settings.loss.outputs, result.listed_outputs
        self.strength_ = result.strength
        self.term_names_ = result.term_names[result.intercepts :: listed]
        if result.term_classes:
            self.term_names_ = [name.partition(": ")[2] for name in self.term_names_]
        weights = result.term_values["weight"].reshape(-1, listed)
        return np.pad(weights, [(int(not self.intercept), 0), (outputs - listed, 0)])

    def _answers(self, X: Any) -> Floats:
        """Rows × outputs: predictions, or for a classifier its linear predictors."""
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        answers = self._model.answers(X, names=self._names_for(X), threads=self.threads)
        return np.asarray(np.column_stack(list(answers.values())), dtype=np.float64)


@dataclass(kw_only=True, eq=False, repr=False)
class LinearRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Linear regression with a cross-validated penalty, trained on every row that it is given.

    The parameters are the options of `leastwise.fit`, with `cv` (a count, a splitter or a list of
    splits) in place of `folds`. Fitting sets `coef_` (one for each of `term_names_`), `intercept_`,
    `strength_` and the whole `result_`.
    """

    loss: str | None = None
    quantile: float | None = None
    power: float | None = None
    theta: float | None = None
    exposure: Any = None

    @property
    def _loss(self) -> str:
        if self.loss is not None:
            return self.loss
        return "mse" if self.exposure is None else "poisson"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        kind = LOSSES.get(self._loss) if isinstance(self._loss, str) else None
        tags.target_tags.positive_only = kind is not None and kind.link is LOG
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        if self.loss in ("logistic", "multinomial"):
            raise InputError(f"For the {self.loss} loss, use LogisticClassifier.")
        check_row_order(X, {"y": y, "sample_weight": sample_weight, "groups": groups})
        X = self._checked(X, reset=True)
        weights = self._fit(X, _target(y, np.float64), sample_weight, groups, loss=self._loss)
        self.intercept_, self.coef_ = float(weights[0, 0]), weights[1:, 0]
        return self

    def predict(self, X: Any) -> Floats:
        return self._answers(X)[:, 0]


@dataclass(kw_only=True, eq=False, repr=False)
class LogisticClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Logistic regression for any number of classes, with the attributes of `LinearRegressor`.

    For two classes, `threshold` is the chance above which `predict` names the second.
    """

    threshold: float | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        check_row_order(X, {"y": y, "sample_weight": sample_weight, "groups": groups})
        X, y = self._checked(X, reset=True), _target(y, None)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        weighed = codes if sample_weight is None else codes[_row_weights(sample_weight, y) != 0]
        # A class whose rows all weigh nothing is no part of the model, and gets no chance.
        self._learned = np.unique(weighed)
        if len(self._learned) < 2:
            raise InputError("The target has only one class; a classifier needs two.")
        loss = "logistic" if len(self.classes_) == 2 else "multinomial"
        weights = self._fit(X, codes.astype(np.float64), sample_weight, groups, loss=loss)
        self.intercept_ = self._for_every_class(weights[:1], -np.inf)[0]
        self.coef_ = self._for_every_class(weights[1:], 0.0).T
        return self

    def _for_every_class(self, values: Floats, fill: float) -> Floats:
        if len(self.classes_) == 2:
            return values
        whole = np.full((len(values), len(self.classes_)), fill)
        whole[:, self._learned] = values
        return whole

    def decision_function(self, X: Any) -> Floats:
        linear = self._for_every_class(self._answers(X), -np.inf)
        return linear[:, 0] if len(self.classes_) == 2 else linear

    def predict_proba(self, X: Any) -> Floats:
        linear = self.decision_function(X)
        if linear.ndim == 1:
            return LOGIT.to_mean(np.outer(linear, [-1.0, 1.0]))
        return softmax(linear.T)[0].T

    def predict(self, X: Any) -> NDArray[Any]:
        linear = self.decision_function(X)
        if linear.ndim > 1:
            return np.asarray(self.classes_[linear.argmax(axis=1)])
        is_positive = linear > LOGIT.to_linear(np.asarray(self.threshold or 0.5))
        return np.asarray(self.classes_[is_positive.astype(np.intp)])


def _has_text(X: Any) -> bool:
    if hasattr(X, "column_names"):
        return True
    kinds = getattr(X, "dtypes", ()) if hasattr(X, "columns") else ()
    return not all(
        kind.is_numeric() if hasattr(kind, "is_numeric") else kind.kind in "biuf"
        for kind in set(kinds)
    )


def _target(y: Any, dtype: Any) -> Any:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    return column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)


def _row_weights(weights: Any, y: Any) -> Any:
    if weights is None:
        return None
    weights = np.asarray(weights, dtype=np.float64)
    if weights.shape not in ((), y.shape):
        raise InputError(f"sample_weight has shape {weights.shape}; it needs one value a row.")
    if not weights.any():
        raise InputError("Every sample weight is zero, which leaves no row to fit.")
    return np.broadcast_to(weights, y.shape)


def _check_classes(codes: Floats, splits: list[tuple[Ints, Ints]]) -> None:
    classes = len(np.unique(codes))
    for number, (train, test) in enumerate(splits, 1):
        seen = len(np.unique(codes[train]))
        if seen < 2 or not np.isin(codes[test], codes[train]).all():
            raise InputError(
                f"Split {number} of cv trains on {seen} of the {classes} classes. Choose splits "
                "that train on every class, such as StratifiedKFold's."
            )


def _as_folds(splits: list[tuple[Ints, Ints]], rows: int) -> Ints | None:
    """Each row's fold, if every row is tested once and trains all the other folds."""
    folds, every = np.full(rows, -1), np.arange(rows)
    for fold, (train, test) in enumerate(splits):
        if (folds[test] >= 0).any() or not np.array_equal(np.sort(np.append(train, test)), every):
            return None
        folds[test] = fold
    return folds if folds.min() >= 0 else None


def _split(
    X: Any, y: Floats, weights: Any, train: Ints, test: Ints
) -> tuple[Any, dict[str, Any], Ints]:
    held = _safe_indexing(X, test), y[test], *([] if weights is None else [weights[test]])
    own = {"target": y[train], "weights": None if weights is None else weights[train], "test": held}
    return _safe_indexing(X, train), own, test
