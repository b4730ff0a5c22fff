"""Reading data and summarising it, and keeping both for as long as the options allow."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from leastwise.design.census import Census, Sieve, take_census
from leastwise.design.dataset import Dataset, Source
from leastwise.design.dealing import make_deal
from leastwise.design.schema import DUTIES, Schema, make_schema, wanted_columns
from leastwise.errors import InputError, listed
from leastwise.fitting import defaults
from leastwise.options import READING, Options
from leastwise.selection.folds import Summaries
from leastwise.tables import Table, read_like, read_table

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
        def key(options: Options, names: tuple[str, ...]) -> list[Any]:
            return [getattr(options, name) for name in names]

        table = self._cached(
            "table",
            key(given, _TABLE),
            lambda: read_table(self.data, given.read_settings, wanted_columns(given)),
        )
        schema = make_schema(table, given)
        sieve = Sieve(table, schema, complete_only=False)
        census = self._cached("census", [table], lambda: take_census(table, sieve))
        defaults.check_target(schema, census)
        options, notes = defaults.fill_model(given, schema, census)
        gappy = [column.name for column in schema.recipe.inputs if column.missing]
        drops = options.missing == "drop" and bool(gappy or options.test is not None)
        if drops and gappy:
            sieve, every = Sieve(table, schema, complete_only=True), census
            census = self._cached("complete", [table], lambda: take_census(table, sieve))
            if 2 * census.rows < every.rows and not given.missing:
                gappy.sort(key=lambda name: -table.columns[table.positions[name]].missing)
                raise InputError(
                    f"An unpenalised fit drops rows with gaps, which leaves only {census.rows:,} "
                    f"of {every.rows:,}. Use --missing impute, or --exclude the columns with most "
                    f"gaps: {listed(gappy)}."
                )
            defaults.check_target(schema, census)
        options, more_notes = defaults.fill_holdout(options, census)
        summaries = self._cached(
            "summaries",
            [table, drops, options.loss == "logistic", *key(options, _DEALING)],
            lambda: Summaries(_dataset(table, schema, sieve, census, options), marginals_only),
        )
        folds = len(summaries.dataset.plan.folds)
        if options.folds is None and options.fold_column is None and folds < 5:
            more_notes.append(f"There is only enough data for {folds} folds.")
        return Prepared(options, notes + more_notes, summaries)


def _same(left: Any, right: Any) -> bool:
    plain = isinstance(left, str | int | float | tuple | dict) and type(left) is type(right)
    return left is right or (plain and left == right)


def _dataset(
    table: Table, schema: Schema, sieve: Sieve, census: Census, options: Options
) -> Dataset:
    plan, deal = make_deal(census, sieve, options)
    classes = census.target_values if options.loss == "logistic" else None
    main, test = Source(table, sieve, census, deal, classes), None
    drops = options.missing == "drop"
    if options.test is not None:
        held = _read_test(schema, options)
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
    return Dataset(schema, plan, main, test)


def _read_test(schema: Schema, options: Options) -> Table:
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
    return read_like(data, [*schema.recipe.inputs, *duties], settings, attached=attached)
