"""Every option: its type, its help text and the values that it takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple

from leastwise.losses import LOSSES
from leastwise.penalties import PENALTIES
from leastwise.tables import ReadSettings

Kind = Literal[
    "text", "texts", "choice", "count", "number", "numbers", "switch", "column", "columns", "pairs",
    "data",
]  # fmt: skip


class Option(NamedTuple):
    section: str
    kind: Kind
    help: str
    metavar: str | tuple[str, ...] | None = None
    choices: tuple[str, ...] = ()


def _option(*about: Any, choices: tuple[str, ...] = (), default: Any = None) -> Any:
    return field(default=default, metadata={"about": Option(*about)._replace(choices=choices)})


@dataclass(frozen=True, eq=False)
class Options:
    """What the user asked for. None means "not given": the default may depend on the data."""

    target: Any = _option("columns", "column", "the column to predict", "COLUMN")
    features: tuple[str, ...] | None = _option(
        "columns", "texts", "the columns that predict (default: every usable one)", "COLUMN"
    )
    exclude: tuple[str, ...] | None = _option("columns", "texts", "columns to leave out", "COLUMN")
    categorical: tuple[str, ...] | None = _option(
        "columns", "texts", "columns of numeric codes to treat as categories", "COLUMN"
    )
    reference: Mapping[str, str] | None = _option(
        "columns",
        "pairs",
        "the level that gets no term (default: the first, if there is no penalty)",
        "COLUMN=LEVEL",
    )
    formula: str | None = _option(
        "columns", "text", 'in place of target and features: "log(y) ~ spline(a) + b * c"', "TEXT"
    )
    where: str | None = _option(
        "columns", "text", "use only these rows: \"year >= 2010 and sex == 'F'\"", "CONDITION"
    )
    splines: bool = _option("columns", "switch", "let every continuous column bend", default=False)
    missing: str | None = _option(
        "columns",
        "choice",
        "what to do with gaps (default: impute; drop with no penalty)",
        choices=("impute", "drop"),
    )
    weights: Any = _option("columns", "column", "row weights, as if rows were repeated", "COLUMN")
    weights_are: str | None = _option(
        "columns",
        "choice",
        "what they mean for standard errors (default: precision for mse, else sampling)",
        choices=("precision", "counts", "sampling"),
    )
    exposure: Any = _option(
        "columns", "column", "the time or size that a count or amount grows with", "COLUMN"
    )
    offset: Any = _option("columns", "column", "added to the linear predictor as it is", "COLUMN")
    trials: Any = _option("columns", "column", "the target counts successes out of these", "COLUMN")
    positive: str | None = _option(
        "columns", "text", "of two classes, the one whose chance is modelled", "LEVEL"
    )

    flexible: bool = _option(
        "model",
        "switch",
        "learn a curve for each column, and pairs, as far as the data support them",
        default=False,
    )
    pairs: int | None = _option("model", "count", "at most so many; 0 for none (default: 30)", "N")
    loss: str | None = _option(
        "model",
        "choice",
        "what to minimise (default: mse; logistic for two classes, multinomial for more)",
        choices=tuple(LOSSES),
    )
    quantile: float | None = _option("model", "number", "for the quantile loss (default: 0.5)", "Q")
    power: float | None = _option("model", "number", "for the Tweedie loss (default: 1.5)", "P")
    theta: float | None = _option("model", "number", "for negbin (default: estimated)", "θ")
    threshold: float | None = _option(
        "model", "number", "the chance from which a row is called positive (default: 0.5)", "P"
    )
    increasing: tuple[str, ...] | None = _option(
        "model", "texts", "columns with which the prediction may only rise", "COLUMN"
    )
    decreasing: tuple[str, ...] | None = _option(
        "model", "texts", "columns with which it may only fall", "COLUMN"
    )
    unpenalized: tuple[str, ...] | None = _option(
        "model", "texts", "columns that the penalty leaves alone", "COLUMN"
    )
    penalty: str | None = _option(
        "model",
        "choice",
        "ridge, lasso, elastic net or none (default: l2; none for tiny tables and robust losses)",
        choices=tuple(PENALTIES),
    )
    l1_ratio: float | None = _option(
        "model", "number", "the lasso's share of an elastic penalty (default: 0.5)", "R"
    )
    strength: tuple[float, ...] | None = _option(
        "model", "numbers", "λ: one value fixes it, several are searched", "λ"
    )
    grid: tuple[float, ...] | None = _option(
        "model", "numbers", "search 0 and STEPS log-spaced values of λ", ("LOW", "HIGH", "STEPS")
    )
    select: str | None = _option(
        "model",
        "choice",
        "the best λ, or the strongest within one standard error of it (default: min)",
        choices=("min", "1se"),
    )
    standardize: bool = _option("model", "switch", "neither centre nor scale columns", default=True)
    intercept: bool = _option("model", "switch", "force the model through zero", default=True)

    errors: str | None = _option(
        "inference",
        "choice",
        "standard errors of an unpenalised fit; robust is HC3 (default: classical; nid for "
        "quantiles)",
        choices=("classical", "robust", "hc0", "hc1", "hc2", "hc3", "newey-west"),
    )
    lags: int | None = _option("inference", "count", "for newey-west (default: by the rows)", "N")
    cluster: Any = _option("inference", "columns", "cluster the errors, one way or two", "COLUMN")
    absorb: tuple[str, ...] | None = _option(
        "inference", "texts", "fixed effects: categories that are fitted but not listed", "COLUMN"
    )
    hypothesis: tuple[str, ...] | None = _option(
        "inference", "texts", 'test these together, as in "exper = 0" "tenure = 0"', "TEXT"
    )

    holdout: float | None = _option(
        "validation", "number", "share of rows set aside (default: 0.2; 0 under 50 rows)", "F"
    )
    test: Any = _option("validation", "data", "a table that is the holdout", "DATA")
    folds: int | None = _option("validation", "count", "0 for none (default: 5)", "K")
    split: str | None = _option(
        "validation",
        "choice",
        "how rows are dealt to the holdout and folds (default: shuffled)",
        choices=("shuffled", "ordered", "time"),
    )
    time: Any = _option(
        "validation",
        "column",
        "orders the rows for --split time and newey-west (default: the date)",
        "COLUMN",
    )
    group: Any = _option("validation", "column", "keep each group's rows together", "COLUMN")
    fold_column: Any = _option("validation", "column", "names each row's fold", "COLUMN")
    seed: int = _option("validation", "count", "for the shuffle (default: 0)", "N", default=0)
    refit: bool = _option(
        "validation", "switch", "keep the model of the training rows", default=True
    )

    solver: str = _option(
        "solver",
        "choice",
        "auto finds the optimum; gd is full-batch gradient descent",
        choices=("auto", "gd"),
        default="auto",
    )
    learning_rate: float | None = _option("solver", "number", "(default: a safe step)", "RATE")
    epochs: int | None = _option("solver", "count", "(default: until converged)", "N")
    cv_epochs: int | None = _option("solver", "count", "in each fold (default: as --epochs)", "N")

    names: tuple[str, ...] | None = _option("reading", "texts", "names for the columns", "NAME")
    header: int | None = _option("reading", "count", "the header's line; 0 for none", "N")
    sheet: str | None = _option("reading", "text", "the sheet of a workbook", "NAME")
    separator: str | None = _option("reading", "text", "what stands between cells", "TEXT")
    encoding: str | None = _option("reading", "text", "the file's text encoding", "NAME")
    na: tuple[str, ...] | None = _option(
        "reading", "texts", "more spellings of missing; COLUMN=TEXT for one column", "TEXT"
    )
    literal: tuple[str, ...] | None = _option(
        "reading", "texts", "spellings that are values and not gaps, such as NA or -999", "TEXT"
    )
    unreadable: str | None = _option(
        "reading",
        "choice",
        "what to do with stray text among numbers or dates (default: refuse)",
        choices=("refuse", "gap"),
    )
    threads: int | None = _option("reading", "count", "(default: every core)", "N")
    scheduler: str | None = _option("reading", "text", "a Dask scheduler to work on", "ADDRESS")

    @property
    def read_settings(self) -> ReadSettings:
        return ReadSettings(
            names=self.names,
            header=self.header,
            sheet=self.sheet,
            separator=self.separator,
            encoding=self.encoding,
            na=self.na or (),
            literal=self.literal or (),
            unreadable=self.unreadable,
            threads=self.threads,
            scheduler=self.scheduler,
        )

    @property
    def follows_time(self) -> bool:
        return self.split == "time" or self.errors == "newey-west"

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = ((each, getattr(self, each.name)) for each in fields(self))
        return {
            each.name: value
            for each, value in values
            if value is not None and (each.default is None or value != each.default)
        }


OPTIONS: dict[str, Option] = {each.name: each.metadata["about"] for each in fields(Options)}
READING = tuple(name for name, option in OPTIONS.items() if option.section == "reading")


def flag(name: str) -> str:
    """An option's spelling on the command line. A switch that is on by default turns it off."""
    negated = getattr(Options, name) is True
    return f"--{'no-' if negated else ''}{name.replace('_', '-')}"
