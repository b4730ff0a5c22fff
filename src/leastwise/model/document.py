"""The model file's JSON, as types that check it. See docs/model-file.md."""

import sys
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Finite = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
Share = Annotated[float, Meta(ge=0, le=1 + 1e-6)]
Variance = Annotated[float, Meta(ge=0, le=sys.float_info.max)]
Label = str | bool | int | float


class SourceColumnEntry(Struct):
    name: str
    role: Literal["number", "date", "category"]
    levels: tuple[str, ...]
    spelling: dict[str, str]


class SourceEntry(Struct):
    expression: list[Any]
    columns: list[SourceColumnEntry]


class TargetEntry(Struct):
    name: str
    transform: str | None
    correction: Finite | None
    classes: Annotated[tuple[Label, ...], Meta(min_length=2, max_length=100)] | None
    date_unit: Literal["D", "s"] | None = None
    sources: dict[Literal["target", "weights", "exposure", "offset", "trials"], SourceEntry] = {}
    missing_codes: tuple[Finite, ...] = ()


class CodesEntry(Struct):
    found: tuple[str, ...]
    literal: tuple[str, ...]


class NumberEntry(Struct, tag_field="role", tag="number"):
    name: str
    mean: Finite
    range: tuple[Finite, Finite] | None
    knots: Annotated[tuple[Finite, ...], Meta(max_length=100)]
    spelling: dict[str, str]


class DateEntry(NumberEntry, tag="date"):
    pass


class CategoryEntry(Struct, tag_field="role", tag="category"):
    name: str
    levels: tuple[str, ...]
    shares: list[Share]
    missing_share: Share
    spelling: dict[str, str]


class TermEntry(Struct, gc=False):
    weight: Finite | list[Finite]  # for each of several classes
    mean: Finite
    factors: Annotated[tuple[tuple[Annotated[int, Meta(ge=0)], str, int], ...], Meta(min_length=1)]


class ExpressionEntry(Struct):
    name: str
    tree: list[Any]


class AxisEntry(Struct):
    column: Annotated[int, Meta(ge=0)]
    part: str
    knots: list[Finite]


class TableEntry(Struct):
    axes: Annotated[list[AxisEntry], Meta(min_length=1, max_length=2)]
    values: list[Finite | list[Finite]]


class WeightsEntry(Struct):
    column: str
    variance: Variance


class ExactEntry(Struct, tag_field="kind", tag="exact"):
    freedom: Annotated[float, Meta(gt=0, le=sys.float_info.max)]
    variance: Variance
    root: Annotated[list[list[Finite]], Meta(min_length=1)]
    weights: WeightsEntry | None = None


class BandEntry(Struct):
    centre: Finite
    residuals: Annotated[int, Meta(ge=2, le=2**53)]
    quantiles: Annotated[list[Finite], Meta(min_length=2)]
    tied: tuple[Share, Share]


class BandsEntry(Struct):
    bands: Annotated[list[BandEntry], Meta(min_length=1)]
    trend: tuple[Annotated[list[Finite], Meta(min_length=1)], list[Finite]]
    span: tuple[Finite, Finite]
    tie_limits: tuple[Finite | None, Finite | None]


class ResidualEntry(Struct, tag_field="kind", tag="residual"):
    residuals: int
    quantiles: Annotated[list[Finite], Meta(min_length=2)]
    local: BandsEntry | None = None
    is_whole: bool = False


class MeanBandEntry(Struct):
    root: Annotated[list[list[Finite]], Meta(min_length=1)]
    unknown: list[list[Finite]]
    freedom: Annotated[float, Meta(gt=0, le=sys.float_info.max)] | None


class HistogramEntry(Struct):
    edges: list[Finite]
    levels: list[str]
    counts: list[Annotated[int, Meta(ge=0, le=2**53)]]


class RecordEntry(Struct):
    rows: int
    scores: dict[str, dict[str, Finite | None] | None]
    inference: dict[str, int | Finite | str | None] | None
    terms: list[tuple[str, Finite | None, Finite | None, Finite | None]]
    absorbed: list[str]
    options: dict[str, Any]
    spread: dict[str, Finite | None]
    histograms: dict[str, HistogramEntry]
    predictions: HistogramEntry | None


class Document(Struct):
    version: Literal[1, 2]
    target: TargetEntry
    loss: str
    quantile: Finite | None
    penalty: str
    strength: Finite
    baseline: Finite | list[Finite]
    columns: list[NumberEntry | DateEntry | CategoryEntry]
    terms: list[TermEntry]
    intervals: ExactEntry | ResidualEntry | None
    missing_codes: CodesEntry | None = None  # which version 1 lacks, as it does those below
    tables: tuple[TableEntry, ...] = ()
    expressions: tuple[ExpressionEntry, ...] = ()
    band: MeanBandEntry | None = None
    record: RecordEntry | None = None
    link: Literal["log"] | None = None
    ceiling: Finite | None = None
    power: Annotated[float, Meta(ge=1, le=2)] | None = None
    theta: Annotated[float, Meta(ge=1e-6, le=1e6)] | None = None
    threshold: Annotated[float, Meta(gt=0, lt=1)] | None = None
