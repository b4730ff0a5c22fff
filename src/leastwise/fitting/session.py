"""Reading data and summarising it, and keeping both for as long as the options allow."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from leastwise.design.census import Census, take_census
from leastwise.design.copies import find_copies
from leastwise.design.dataset import Dataset, Source
from leastwise.design.dealing import make_deal, shuffles_rows
from leastwise.design.encoding import Encoding
from leastwise.design.schema import DUTIES, Schema, make_schema, wanted_columns
from leastwise.design.sieve import Sieve
from leastwise.errors import HoldoutError, InputError
from leastwise.fitting import defaults
from leastwise.fitting.defaults import Defaults
from leastwise.fitting.target import check_target
from leastwise.options import READING, Options
from leastwise.selection.folds import Summaries
from leastwise.tables import Table, TrainedCodes, read_like, read_table

T = TypeVar("T")

_TABLE = (
    *READING,
    *DUTIES, "features", "exclude", "categorical", "formula",
)  # fmt: skip
_DESIGN = (*_TABLE, "splines", "reference", "intercept")
_DEALING = (*_DESIGN, "holdout", "test", "folds", "split", "seed")


class Prepared(NamedTuple):
    options: Options  # with its defaults filled in
    notes: list[str]
    summaries: Summaries


class Session:
    """One source of data. A refit that changes only the model costs no reading and no moments."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self._kept: dict[str, tuple[list[Any], Any]] = {}

    def _cached(self, stage: str, key: list[Any], make: Callable[[], T]) -> T:
        known, value = self._kept.get(stage, ([], None))
        if len(known) != len(key) or not all(map(_same, known, key)):
            self._kept.pop(stage, None)
            value = make()
            self._kept[stage] = key, value
        made: T = value
        return made

    def prepare(self, given: Options, marginals_only: bool = False) -> Prepared:
        table = self._cached(
            "table",
            [given.split == "time", *_key(given, _TABLE)],
            lambda: read_table(self.data, given.read_settings, wanted_columns(given)),
        )
        schema = make_schema(table, given)
        census = self._census(table, schema, complete_only=False)[1]
        check_target(schema, census)
        chosen = defaults.fill_model(given, schema, census)
        if given.missing is None and _drops_rows(chosen.options, schema):
            complete = self._census(table, schema, complete_only=True)[1]
            if 2 * complete.rows < census.rows or not _is_fit_to_use(schema, complete):
                chosen = defaults.without_dropping(
                    chosen, given, schema, complete.rows, census.rows
                )
        prepared = self._with_holdout(table, schema, chosen, marginals_only)
        terms, summaries = len(_training_encoding(prepared).terms), prepared.summaries
        rows = summaries.dataset.main.census.rows
        penalised = defaults.penalised_if_needed(chosen, given, terms, rows, summaries.wide)
        if penalised is chosen:
            return prepared
        return self._with_holdout(table, schema, penalised, marginals_only)

    def _census(self, table: Table, schema: Schema, complete_only: bool) -> tuple[Sieve, Census]:
        def count() -> tuple[Sieve, Census]:
            sieve = Sieve(table, schema, complete_only)
            return sieve, take_census(table, sieve)

        return self._cached("complete rows" if complete_only else "rows", [table], count)

    def _with_holdout(
        self, table: Table, schema: Schema, chosen: Defaults, marginals_only: bool
    ) -> Prepared:
        """Fill in the holdout, or do without it if the rows cannot spare one."""
        drops_rows = _drops_rows(chosen.options, schema)
        sieve, census = self._census(table, schema, drops_rows)
        if drops_rows:
            check_target(schema, census)
        rows = _Rows(table, schema, sieve, census)
        usual = defaults.fill_holdout(chosen, census)
        try:
            return self._summarised(rows, usual, marginals_only)
        except HoldoutError:
            if chosen.options.holdout is not None or not usual.options.holdout:
                raise
        without = usual.filled("holdout", 0.0, "The rows cannot spare a holdout.")
        return self._summarised(rows, without, marginals_only)

    def _summarised(self, rows: "_Rows", chosen: Defaults, marginals_only: bool) -> Prepared:
        options, notes = chosen.options, list(chosen.notes.values())
        drops_from_test = options.missing == "drop" and options.test is not None
        summaries = self._cached(
            "summaries",
            [rows.census, drops_from_test, options.loss == "logistic", *_key(options, _DEALING)],
            lambda: Summaries(_dataset(*rows, options), marginals_only),
        )
        folds = len(summaries.dataset.plan.folds)
        if options.folds is None and options.fold_column is None and folds < 5:
            notes.append(f"There is only enough data for {folds} folds.")
        prepared = Prepared(options, notes, summaries)
        if not _training_encoding(prepared).target_scale:
            raise HoldoutError(
                f'The target "{rows.schema.target.name}" is constant in the training rows. '
                "Use --holdout 0, or another --split."
            )
        return prepared


class _Rows(NamedTuple):
    table: Table
    schema: Schema
    sieve: Sieve
    census: Census


def _key(options: Options, names: tuple[str, ...]) -> list[Any]:
    return [getattr(options, name) for name in names]


def _drops_rows(options: Options, schema: Schema) -> bool:
    return options.missing == "drop" and any(column.missing for column in schema.recipe.inputs)


def _is_fit_to_use(schema: Schema, census: Census) -> bool:
    try:
        check_target(schema, census)
    except InputError:
        return False
    return True


def _training_encoding(prepared: Prepared) -> Encoding:
    options, _, summaries = prepared
    dataset = summaries.dataset
    centred = dataset.schema.recipe.intercept
    return summaries.fold(dataset.plan.training, options.standardize, centred).encoding


def _same(left: Any, right: Any) -> bool:
    plain = isinstance(left, str | int | float | tuple | dict) and type(left) is type(right)
    return left is right or (plain and left == right)


def _dataset(
    table: Table, schema: Schema, sieve: Sieve, census: Census, options: Options
) -> Dataset:
    copies = find_copies(table, sieve, census.rows) if options.group is None else None
    plan, deal = make_deal(table, census, sieve, options, copies)
    classes = census.target_values if options.loss == "logistic" else None
    main, test = Source(table, sieve, census, deal, classes), None
    drops = options.missing == "drop"
    if options.test is not None:
        held = _read_test(table, schema, options)
        held_sieve = Sieve(held, schema, drops)
        held_census = take_census(held, held_sieve)
        if not held_census.rows:
            raise InputError(f'The test table has no row with a value of "{schema.target.name}".')
        if classes and not set(held_census.target_values or [None]) <= set(classes):
            raise InputError(
                f'The target "{schema.target.name}" has a value in the test table that is neither '
                "of the training rows' two classes. Correct or remove those rows."
            )
        test = Source(
            held,
            held_sieve,
            held_census,
            lambda cells, y, part: np.full(len(y), plan.holdout),
            classes,
            census.rows,
        )
        pairs = zip(schema.recipe.inputs, held.columns, strict=False)
        schema = schema.with_gaps({own.name: own.missing + other.missing for own, other in pairs})
    if drops and any(column.missing for column in schema.recipe.inputs):
        schema = schema.with_gaps({})
    return Dataset(schema, plan, main, test, copies, shuffles_rows(options))


def _read_test(table: Table, schema: Schema, options: Options) -> Table:
    """A test table is like the data; with arrays it is (X, y) or (X, y, weights)."""
    duties = [schema.duties[duty] for duty in ("target", "weights") if duty in schema.duties]
    data, attached = options.test, {}
    if isinstance(data, tuple):
        data, *arrays = data
        attached = {column.name: array for column, array in zip(duties, arrays, strict=False)}
    elif not isinstance(options.target, str | int | None):
        raise InputError("With the target as an array, give the test rows as test=(X, y).")
    if not isinstance(options.weights, str) and len(attached) < 2:
        duties = duties[:1]
    settings = (
        replace(options.read_settings, sheet=None) if options.sheet else options.read_settings
    )
    columns = [*schema.recipe.inputs, *duties]
    ranges = table.ranges[:, [table.positions[column.name] for column in columns]]
    ranges[:, len(schema.recipe.inputs) + 1 :] = np.nan  # a row weight has no codes
    test = read_like(data, columns, settings, attached=attached)
    return TrainedCodes(table.code_texts, settings.literal, ranges).apply(test, ())
