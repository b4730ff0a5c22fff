"""Putting a dataset together from its table, and any test table."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from leastwise.data.blocks import Partition
from leastwise.data.census import Census, take_census
from leastwise.data.copies import find_copies
from leastwise.data.dataset import Dataset, KeptRows
from leastwise.data.schema import Schema
from leastwise.data.settings import Settings
from leastwise.data.sieve import Sieve
from leastwise.data.splitting import shuffles_rows, split_rows
from leastwise.errors import InputError
from leastwise.losses import Loss
from leastwise.losses.links import IDENTITY
from leastwise.options import Options
from leastwise.tables import Batch, Table, TrainedCodes, read_like
from leastwise.terms.sizes import SIZE_DUTIES


class Counted(NamedTuple):
    """A table whose kept rows have been counted."""

    table: Table
    sieve: Sieve
    census: Census

    @staticmethod
    def of(table: Table, schema: Schema, complete_only: bool, seeks_classes: bool) -> Counted:
        sieve = Sieve(table, schema, complete_only)
        return Counted(table, sieve, take_census(table, sieve, seeks_classes))


def check_support(counted: Counted, loss: Loss, where: str = "") -> None:
    """Refuse a target that the loss has no meaning for."""
    (table, sieve, census), (least, words) = counted, loss.support
    if census.low >= least:
        return

    def outside(batch: Batch, part: int) -> list[tuple[int, float]]:
        cells, y, *_ = sieve(batch, part)
        return [(int(cells.row_numbers[at]), float(y[at])) for at in np.flatnonzero(y < least)[:1]]

    [(row, value), *_] = table.scan("Checking rows", outside, list.__add__)
    has_zeros = census.low == 0
    raise InputError(
        f'--loss {loss.name} needs a target that is {words}, but "{sieve.names["target"]}" holds '
        f"{value:g} in row {row + 1:,}{where}. Correct or remove such rows, or use "
        + ("--loss tweedie, which allows 0." if has_zeros else "--loss mse."),
        {"loss": "tweedie", "power": None} if has_zeros else {},
    )


def make_dataset(counted: Counted, schema: Schema, settings: Settings, given: Options) -> Dataset:
    table, sieve, census = counted
    copies = None if "group" in sieve.duties else find_copies(table, sieve, census.rows)
    partition, assign = split_rows(table, census, sieve, settings.splitting, copies)
    if "offset" in schema.duties and settings.loss.link is IDENTITY:
        schema = replace(schema, subtracts_offset=True)
    classes = settings.classes
    main, test = KeptRows(table, sieve, census, assign, classes, schema.subtracts_offset), None
    if given.test is not None:
        held = Counted.of(
            _read_test(table, schema, given), schema, settings.drops_gaps, bool(classes)
        )
        check_support(held, settings.loss, " of the test table")
        test = _as_holdout(held, main, schema, partition)
        pairs = zip(schema.recipe.inputs, held.table.columns, strict=False)
        schema = schema.with_gaps({own.name: own.missing + other.missing for own, other in pairs})
    if settings.drops_gaps and schema.has_gaps:
        schema = schema.with_gaps({})
    if settings.penalty.shrinks:
        schema = schema.with_every_level()
    return Dataset(schema, partition, main, test, copies, shuffles_rows(sieve, settings.splitting))


def _as_holdout(held: Counted, main: KeptRows, schema: Schema, partition: Partition) -> KeptRows:
    name, census = schema.target.name, held.census
    if not census.rows:
        raise InputError(f'The test table has no row with a value of "{name}".')
    if main.classes and not set(census.classes or [None]) <= set(main.classes):
        strays = {
            value: seen
            for value, seen in (census.classes or {}).items()
            if value not in main.classes
        }
        places = [f" ({value:g}, in row {seen.first_row + 1:,})" for value, seen in strays.items()]
        raise InputError(
            f'The target "{name}" has a value in the test table that is none of the training '
            f"rows' classes{''.join(places[:1])}. Correct or remove those rows."
        )
    return KeptRows(
        *held,
        assign=lambda cells, y, part: np.full(len(y), partition.holdout),
        classes=main.classes,
        subtracts_offset=main.subtracts_offset,
        first_index=main.census.rows,
    )


def _read_test(table: Table, schema: Schema, options: Options) -> Table:
    """A test table is like the data; with arrays it is (X, y) or (X, y, weights)."""
    plain = {duty: each for duty, each in schema.duties.items() if duty not in schema.derived}
    duties = [plain[duty] for duty in ("target", "weights") if duty in plain]
    data, attached = options.test, {}
    if isinstance(data, tuple):
        data, *arrays = data
        attached = {column.name: array for column, array in zip(duties, arrays, strict=False)}
    elif not isinstance(options.target, str | int | None):
        raise InputError("With the target as an array, give the test rows as test=(X, y).")
    if not isinstance(options.weights, str) and len(attached) < 2:
        duties = [each for each in duties if each is not plain.get("weights")]
    settings = (
        replace(options.read_settings, sheet=None) if options.sheet else options.read_settings
    )
    for duty in SIZE_DUTIES:
        if not isinstance(getattr(options, duty), str | int | None):
            raise InputError(f"With test rows, {duty} must name a column that both tables have.")
        if duty in plain and plain[duty] not in duties:
            duties.append(plain[duty])
    consulted = [column for each in schema.derived.values() for column in each.columns]
    by_name = {each.name: each for each in (*schema.recipe.inputs, *duties)}
    columns = list(
        (by_name | {each.name: each for each in consulted if each.name not in by_name}).values()
    )
    ranges = table.ranges[:, [table.positions[column.name] for column in columns]]
    codeless = [each.name for duty, each in plain.items() if duty in ("weights", *SIZE_DUTIES)]
    ranges[:, [each.name in codeless for each in columns]] = np.nan
    test = read_like(data, columns, settings, attached=attached)
    return TrainedCodes(table.code_texts, settings.literal, ranges).apply(test, ())
