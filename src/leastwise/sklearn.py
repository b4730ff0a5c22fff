"""scikit-learn estimators over the same engine. They need the extra `leastwise[sklearn]`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from leastwise import api
from leastwise.arrays import Floats, Ints
from leastwise.errors import InputError
from leastwise.fitting.splits import search_splits
from leastwise.losses.links import LOGIT
from leastwise.model import Model
from leastwise.model.parameters import Target
from leastwise.options import make_options
from leastwise.tables import check_row_order, column_names

__all__ = ["LinearRegressor", "LogisticClassifier"]

# The engine checks for infinity itself, in a pass that it has to make anyway.
_NUMBERS = {"accept_sparse": "csr", "ensure_all_finite": False}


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
        """Returns the intercept and the weights."""
        check_consistent_length(X, y)
        options = self.get_params() | fixed | {"holdout": 0, "weights": _row_weights(weights, y)}
        options["names"] = names = self._names_for(X)
        if names and self.features is None and self.exclude is None:
            # So that coef_ has an entry even for one named "id".
            options["features"] = column_names(names)
        # A frame's integer labels are lost when it becomes an array.
        places = {label: f"x{at}" for at, label in enumerate(self._labels if not names else ())}
        for option in ("features", "exclude", "categorical") if places else ():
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
        self.strength_, self.term_names_ = result.strength, result.term_names[self.intercept :]
        # With no classes to name, a model gives its linear predictor.
        self._linear = Model(replace(result.model.parameters, target=Target(result.target)))
        return np.append([0.0] * (not self.intercept), result.term_values["weight"])

    def _predicted(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        return self._linear.predict(X, names=self._names_for(X), threads=self.threads)


@dataclass(kw_only=True, eq=False, repr=False)
class LinearRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Linear regression with a cross-validated penalty, trained on every row that it is given.

    The parameters are the options of `leastwise.fit`, with `cv` (a count, a splitter or a list of
    splits) in place of `folds`. Fitting sets `coef_` (one for each of `term_names_`), `intercept_`,
    `strength_` and the whole `result_`.
    """

    loss: str = "mse"
    quantile: float | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        if self.loss == "logistic":
            raise InputError("For the logistic loss, use LogisticClassifier.")
        check_row_order(X, {"y": y, "sample_weight": sample_weight, "groups": groups})
        X = self._checked(X, reset=True)
        weights = self._fit(X, _target(y, np.float64), sample_weight, groups)
        self.intercept_, self.coef_ = float(weights[0]), weights[1:]
        return self

    def predict(self, X: Any) -> Floats:
        return self._predicted(X)


class LogisticClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Binary logistic regression, with the parameters and attributes of `LinearRegressor`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        check_row_order(X, {"y": y, "sample_weight": sample_weight, "groups": groups})
        X, y = self._checked(X, reset=True), _target(y, None)
        check_classification_targets(y)
        if (kind := type_of_target(y)) != "binary":
            raise InputError(f"Only binary classification is supported. The target is {kind}.")
        self.classes_, codes = np.unique(y, return_inverse=True)
        weighed = codes if sample_weight is None else codes[_row_weights(sample_weight, y) != 0]
        if weighed.min() == weighed.max():
            raise InputError("The target has only one class; a classifier needs two.")
        weights = self._fit(X, codes.astype(np.float64), sample_weight, groups, loss="logistic")
        self.intercept_, self.coef_ = weights[:1], weights[None, 1:]
        return self

    def decision_function(self, X: Any) -> Floats:
        return self._predicted(X)

    def predict_proba(self, X: Any) -> Floats:
        return LOGIT.to_mean(np.outer(self._predicted(X), [-1.0, 1.0]))

    def predict(self, X: Any) -> NDArray[Any]:
        positive = self._predicted(X) > 0
        return np.asarray(self.classes_[positive.astype(np.intp)])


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
