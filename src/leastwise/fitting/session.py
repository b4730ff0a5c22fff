"""Reading data and summarising it, and keeping both for as long as the options allow."""

from collections.abc import Callable
from typing import Any

from leastwise.data.assembly import Counted, check_support, make_dataset
from leastwise.data.census import Census
from leastwise.data.learning import Bases
from leastwise.data.schema import Schema, make_schema
from leastwise.data.settings import Settings, Splitting
from leastwise.data.wanted import DUTIES, Named
from leastwise.errors import HoldoutError, InputError
from leastwise.fitting import defaults
from leastwise.fitting.target import check_target
from leastwise.flexible.training import check_flexible
from leastwise.losses import Multinomial
from leastwise.options import READING, Options
from leastwise.solvers.choose import ON_ROWS, allows_no_penalty
from leastwise.tables import Table, read_table
from leastwise.training.planning import plan_for
from leastwise.training.summaries import Summaries
from leastwise.training.trainer import Trainer

# The options that each stage depends on, besides the stage before it.
_TABLE = (*READING, *DUTIES, "features", "exclude", "categorical", "formula", "where", "absorb")
_DATASET = ("splines", "reference", "intercept", "test", "increasing", "decreasing", "unpenalized")


class Session:
    """One source of data. Changing only the loss or λ costs no reading and no moments."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self._kept: dict[str, tuple[list[Any], Any]] = {}

    def _cached[T](self, stage: str, key: list[Any], make: Callable[[], T]) -> T:
        known, value = self._kept.get(stage, ([], None))
        if len(known) != len(key) or not all(map(_same, known, key, strict=True)):
            self._kept.pop(stage, None)
            value = make()
            self._kept[stage] = key, value
        made: T = value
        return made

    def prepare(self, given: Options, encodes_only: bool = False) -> Trainer:
        """Resolve the options, and make the first scan. If it `encodes_only`, no moments."""
        table = self._cached(
            "table", [given.follows_time, *_key(given, _TABLE)], lambda: self._read(given)
        )
        schema = make_schema(table, given)
        given, notes = defaults.with_fixed_effects(given, schema)
        if given.flexible:
            check_flexible(table, schema)
        counted = self._counted(table, schema, given, complete_only=False)
        check_target(schema, census := counted.census)
        settings = defaults.resolve_model(given, schema, census, notes)
        check_support(counted, settings.loss)
        if given.missing is None and _drops_rows(settings, schema):
            complete = self._counted(table, schema, given, complete_only=True).census
            if 2 * complete.rows < census.rows or not _is_fit_to_use(schema, complete, settings):
                settings = defaults.without_dropping(
                    settings, given, schema, complete.rows, census.rows
                )
        return self._with_holdout(table, schema, settings, given, encodes_only)

    def _read(self, given: Options) -> Table:
        named = Named.of(given)
        try:
            return read_table(self.data, given.read_settings, named.wanted())
        except InputError as error:
            raise named.explained(error) from error.__cause__

    def _counted(
        self, table: Table, schema: Schema, given: Options, complete_only: bool
    ) -> Counted:
        seeks_classes = bool(schema.target.levels) or given.loss == Multinomial.name
        return self._cached(
            "complete rows" if complete_only else "rows",
            [table, seeks_classes],
            lambda: Counted.of(table, schema, complete_only, seeks_classes),
        )

    def _with_holdout(
        self, table: Table, schema: Schema, model: Settings, given: Options, encodes_only: bool
    ) -> Trainer:
        """Fill in the holdout, or do without it if the rows cannot spare one."""
        counted = self._counted(table, schema, given, _drops_rows(model, schema))
        if _drops_rows(model, schema):
            _check_complete_rows(schema, counted.census, model)
        settings = defaults.resolve_holdout(model, given, counted.census)
        try:
            try:
                return self._summarised(counted, schema, settings, given, encodes_only)
            except HoldoutError:
                if given.holdout is not None or not settings.splitting.holdout:
                    raise
            settings = settings.with_holdout(0.0, "The rows cannot spare a holdout.")
            return self._summarised(counted, schema, settings, given, encodes_only)
        except _CrowdedError as crowded:
            ridge = defaults.for_many_terms(model, given, crowded.terms, counted.census.rows)
            return self._with_holdout(table, schema, ridge, given, encodes_only)

    def _summarised(
        self,
        counted: Counted,
        schema: Schema,
        settings: Settings,
        given: Options,
        encodes_only: bool,
    ) -> Trainer:
        affects_test = settings.drops_gaps and given.test is not None
        bases = self._cached(
            "bases",
            [
                counted.census,
                settings.splitting,
                settings.classes,
                settings.loss.support,
                settings.loss.link.name if "offset" in schema.duties else "",
                settings.penalty.shrinks,
                affects_test,
                *_key(given, _DATASET),
            ],
            lambda: Bases(make_dataset(counted, schema, settings, given)),
        )
        partition, rows = bases.dataset.partition, counted.census.rows
        may_give_way = not settings.penalty.shrinks and defaults.may_penalise(given)
        if may_give_way and not allows_no_penalty(rows, bases.widest, settings.loss):
            raise _CrowdedError(schema.recipe.feature_count())
        plan = ON_ROWS if encodes_only else plan_for(bases, settings)
        summaries = self._cached(
            "summaries", [bases, plan.form], lambda: Summaries(bases, plan.form)
        )
        encoding = summaries.fold(
            partition.training, settings.standardize, schema.recipe.intercept
        ).encoding
        if not encoding.target_scale and not (schema.has_offset and encoding.marginals.target_mean):
            raise HoldoutError(
                f'The target "{schema.target.name}" is constant in the training rows. '
                "Use --holdout 0, or another --split."
            )
        if may_give_way and defaults.is_crowded(len(encoding.terms), rows):
            raise _CrowdedError(len(encoding.terms))
        if given.folds is None and given.fold_column is None and len(partition.folds) < 5:
            settings = settings.noting(
                "folds", f"There is only enough data for {len(partition.folds)} folds."
            )
        return Trainer(summaries, settings, plan)


class _CrowdedError(Exception):
    """There are too many terms for a default of no penalty."""

    def __init__(self, terms: int) -> None:
        self.terms = terms


def _key(options: Options, names: tuple[str, ...]) -> list[Any]:
    return [getattr(options, name) for name in names]


def _drops_rows(settings: Settings, schema: Schema) -> bool:
    return settings.drops_gaps and schema.has_gaps


def _check_complete_rows(schema: Schema, census: Census, settings: Settings) -> None:
    check_target(schema, census)
    if len(census.classes or ()) < len(settings.classes or ()):
        raise InputError(
            f'A class of "{schema.target.name}" has a gap in every row. Use --missing impute.',
            {"missing": "impute"},
        )


def _is_fit_to_use(schema: Schema, census: Census, settings: Settings) -> bool:
    try:
        _check_complete_rows(schema, census, settings)
    except InputError:
        return False
    return True


def _same(left: Any, right: Any) -> bool:
    """Arrays and tables are compared by identity, and plain values by equality."""
    if type(left) is type(right) is tuple:
        return len(left) == len(right) and all(map(_same, left, right, strict=True))
    is_plain = isinstance(left, str | int | float | tuple | dict | Splitting)
    return left is right or (is_plain and type(left) is type(right) and left == right)
