"""Everything that a fit found, as plain values. Terminal, JSON, report and workbench show these."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from leastwise.arrays import Floats
from leastwise.data.settings import Settings
from leastwise.explain.confusion import Confusion
from leastwise.explain.effect_shapes import Shape
from leastwise.explain.points import Points
from leastwise.explain.scores import Ranks, Scores
from leastwise.finding import Finding
from leastwise.inference.anova import Source, wald_tests
from leastwise.inference.estimate import Estimate, Test
from leastwise.model import PredictingModel
from leastwise.options import Options

_MOST_TESTED = 1000
_MOST_SOURCES, _MOST_REFITTED_CELLS = 200, 10_000_000
_NEED_ROWS = ("diagnose", "predict_unseen", "analyses")

Columns = Mapping[str, NDArray[Any]]


class Later[T]:
    """A value that is worked out when it is first asked for, or when it is pickled."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make: Callable[[], T] | None = make

    def __call__(self) -> T:
        if self._make is not None:
            self._value, self._make = self._make(), None
        return self._value

    def __getstate__(self) -> dict[str, Any]:
        return {"_value": self(), "_make": None}


class Labelled(NamedTuple):
    """A matrix with a column for each of the terms that weigh most."""

    names: list[str]
    values: Floats


class DescentRun(NamedTuple):
    """Gradient descent on the training rows."""

    rate: float
    epochs: int
    history: Later[Columns]
    optimum: dict[str, float]  # the history's scores at the exact optimum


class Analyses(Protocol):
    def likelihood_ratios(self) -> list[Test]: ...

    def effects(self) -> Columns: ...

    def means(self, column: str) -> Columns: ...


class Anova(NamedTuple):
    sources: list[Source]
    tests: list[Test]
    statistic: str  # what it is called


class FlexibleFit(NamedTuple):
    link: str  # identity, logit or log
    shapes: list[Shape]  # in the order of the terms
    straight: dict[str, Scores | None] | None  # the scores of the straight-line model

    def to_dict(self) -> dict[str, Any]:
        return {
            "link": self.link,
            "straight": finite_or_none(self.straight),
            "curves": [shape.to_dict() for shape in self.shapes if len(shape.rulers) == 1],
            "pairs": [shape.to_dict() for shape in self.shapes if len(shape.rulers) == 2],
        }

    @property
    def curves(self) -> list[Shape]:
        """The shapes of one column, largest first."""
        return self._largest_first(rulers=1)

    @property
    def pairs(self) -> list[Shape]:
        """The shapes of two columns, largest first."""
        return self._largest_first(rulers=2)

    def _largest_first(self, rulers: int) -> list[Shape]:
        shapes = (shape for shape in self.shapes if len(shape.rulers) == rulers)
        return sorted(shapes, key=lambda shape: -shape.spread)


@dataclass(frozen=True, eq=False, repr=False)
class Outcome:
    given: Options  # as the user gave them, with arrays and tables replaced by their names
    settings: Settings
    source: str
    paths: tuple[Path, ...]  # the files read, which no output may replace
    target: str
    scale: str  # what the scores measure: the target, or its transform
    classes: tuple[Any, ...] | None
    rows: dict[str, int]
    columns: list[dict[str, Any]]
    consulted: list[str]  # the columns that an offset or --where reads
    offset: str | None
    has_offset: bool  # or an exposure, on the linear predictor
    notes: list[str]  # one for each default that depended on the data
    strength: float
    overruled: bool  # whether λ is another than the mean scores alone would choose
    solver: str
    solver_reason: str
    converged: bool
    refitted: bool  # whether the final model also saw the holdout
    term_names: list[str]
    intercepts: int  # how many of the first terms are: 0, 1, or one for each class with weights
    term_classes: list[Any] | None  # each term's class, if the model has several outputs
    held: list[str]  # the terms that their signs hold at 0
    term_values: Mapping[str, Floats]  # weight, std_weight, fold_weights (terms × folds), vif, ...
    inference: dict[str, Any] | None
    estimate: Estimate | None  # in the order of the terms
    sources: Later[list[Source]]  # the terms as the user wrote them, by their places in that order
    hypothesis: dict[str, Any] | None
    absorbed: dict[str, int]  # how many levels each fixed effect has
    scores: dict[str, Scores | None]
    baseline: dict[str, Scores | None]
    spread: dict[str, float | None]
    fold_scores: list[Scores]
    target_scores: dict[str, Scores | None] | None  # in its own units, if the target is transformed
    holds_out_cells: bool  # whether the rows are counts, which folds can only take whole
    references: dict[str, str]  # each category's level that has no term
    search_values: Mapping[str, Floats]  # strength, score and se; empty with no folds
    importance: list[dict[str, Any]]
    findings: list[Finding]
    alarm_count: int  # how many of the first findings must be read before the scores
    points: Points
    ranks: dict[str, Ranks]  # of a logistic model's train, cv and holdout rows, where it has them
    confusion: dict[str, Confusion]  # of the same parts, for any model of classes
    path: Later[Labelled | None]  # searched strengths × terms: std_weight, averaged over folds
    correlation: Later[Labelled | None]
    descent: DescentRun | None
    build_model: Later[PredictingModel]
    diagnose: Callable[[], Columns] | None  # None once the data has been let go
    predict_unseen: Callable[[], Columns] | None  # likewise
    analyses: Analyses | None  # likewise, and None with no standard errors
    has_likelihood_ratios: bool
    flexible: FlexibleFit | None = None

    @property
    def listed_outputs(self) -> int:
        """How many rows each term has: one, or one for each class with weights."""
        return len(set(self.term_classes)) if self.term_classes else 1

    @property
    def leads_with_inference(self) -> bool:
        """Whether the user has set out a model to be read, more than one to predict with."""
        return self.inference is not None and bool(self.given.formula or self.absorbed)

    @cached_property
    def category_tests(self) -> list[tuple[Source, Test]]:
        """Wald's, of each category that has several terms."""
        if self.estimate is None:
            return []
        sources = [
            each
            for each in self.sources()
            if each.has_levels
            and len(each.positions) > 1
            and len(each.positions) + len(each.within) <= _MOST_TESTED
        ]
        return list(zip(sources, wald_tests(self.estimate, sources), strict=True))

    @cached_property
    def shown_anova(self) -> Anova | None:
        """For a page. Likelihood ratios take a fit each, so where those are slow it has Wald's."""
        if self.estimate is None or not 0 < len(sources := self.sources()) <= _MOST_SOURCES:
            return None
        if any(len(each.positions) + len(each.within) > _MOST_TESTED for each in sources):
            return None
        cells = len(sources) * len(self.term_names) * max(self.rows["train"], 2000)
        if self.has_likelihood_ratios and self.analyses and cells <= _MOST_REFITTED_CELLS:
            return Anova(sources, self.analyses.likelihood_ratios(), "likelihood-ratio χ²")
        name = "Wald χ²" if self.estimate.freedom is None else "F"
        return Anova(sources, wald_tests(self.estimate, sources), name)

    @property
    def score(self) -> str:
        """The name of the score that the search minimises."""
        return self.settings.loss.searched.name

    @property
    def model(self) -> PredictingModel:
        return self.build_model()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | dict.fromkeys(_NEED_ROWS)

    def detached(self, **changes: Any) -> Self:
        """A copy that has let go of the data, and so cannot give diagnostics."""
        for later in (self.path, self.correlation, self.sources, self.build_model):
            later()
        if self.descent:
            self.descent.history()
        changes = dict.fromkeys(_NEED_ROWS) | changes
        return replace(self, **changes)

    def term_rows(self) -> list[dict[str, Any]]:
        classes = {} if self.term_classes is None else {"class": self.term_classes}
        return _rows({"name": self.term_names} | classes, self.term_values)

    def search_rows(self) -> list[dict[str, Any]]:
        return _rows({}, self.search_values)

    def to_dict(self) -> dict[str, Any]:
        """What --json prints. A value that does not exist is None, never NaN."""
        loss, penalty, descent = self.settings.loss, self.settings.penalty, self.descent
        return {
            "target": self.target,
            "scale": self.scale,
            "classes": self.classes and list(self.classes),
            "rows": dict(self.rows),
            "columns": [dict(column) for column in self.columns],
            "notes": list(self.notes),
            "loss": loss.name,
            "quantile": None,
            **loss.parameters,
            "penalty": penalty.name,
            "l1_ratio": None,
            **penalty.parameters,
            "strength": self.strength,
            "solver": self.solver,
            "solver_reason": self.solver_reason,
            "converged": self.converged,
            "learning_rate": descent and descent.rate,
            "epochs": descent and descent.epochs,
            "terms": self.term_rows(),
            **{
                name: finite_or_none(getattr(self, name))
                for name in (
                    "inference",
                    "hypothesis",
                    "absorbed",
                    "scores",
                    "baseline",
                    "spread",
                    "fold_scores",
                    "target_scores",
                    "references",
                    "importance",
                )
            },
            "category_tests": [
                finite_or_none({"source": source.name, **test._asdict()})
                for source, test in self.category_tests
            ],
            "held": list(self.held),
            "confusion": {part: each.matrix.tolist() for part, each in self.confusion.items()}
            or None,
            "class_scores": {
                part: each.by_class(self.classes or ()) for part, each in self.confusion.items()
            }
            or None,
            "flexible": self.flexible and self.flexible.to_dict(),
            "search": self.search_rows(),
            "findings": [finding.to_dict() for finding in self.findings],
        }


def finite_or_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: finite_or_none(each) for key, each in value.items()}
    if isinstance(value, list):
        return [finite_or_none(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_list(values: Floats) -> list[Any]:
    finite = np.isfinite(values)
    cells: list[Any] = (
        values if finite.all() else np.where(finite, values, np.array(None))
    ).tolist()
    return cells


def _rows(first: dict[str, list[Any]], rest: Mapping[str, Floats]) -> list[dict[str, Any]]:
    columns = first | {name: as_list(values) for name, values in rest.items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
