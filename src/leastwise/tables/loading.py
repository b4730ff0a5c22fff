"""The one pass that reads a source, on threads or on a cluster, and the parts that come of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import Any

from leastwise.arrays import Ints
from leastwise.progress import report_progress
from leastwise.scan import Threads
from leastwise.tables.conversion import Typing, labels_of
from leastwise.tables.gaps import Gaps
from leastwise.tables.labels import Coding, Labels
from leastwise.tables.parts import Rows, bounds_of_whole, cut, part_bounds, span_of
from leastwise.tables.roles import Decision
from leastwise.tables.runs import Plan, Run, Survey, digest
from leastwise.tables.sources.source import RawRows, Share, Source
from leastwise.tables.store import Reread, Store
lazy from leastwise.scan.cluster import Cluster
lazy from leastwise.tables.sources.partitions import map_here

# Each reading thread holds a few blocks of text, so their number bounds the memory.
_MOST_READERS = 8


def _no_rows(plan: Plan) -> Run:
    return digest(RawRows(0, {position: [] for position in plan.needed}), plan, None)[0]


class LocalLoad:
    """A source's rows, parsed on this machine."""

    def __init__(self, source: Source, plan: Plan, threads: Threads) -> None:
        self._threads = Threads(min(threads.count, _MOST_READERS))
        self._store = None if source.column else Store(threads.count)
        self._runs: list[Run] = []
        self.survey = Survey.empty(plan)
        for run, survey in self._digests(source, plan):
            self.survey.extend(survey, plan)
            self.survey.raise_fault()
            if run.rows:
                self._runs.append(run)
        self._runs = self._runs or [_no_rows(plan)]

    def _digests(self, source: Source, plan: Plan) -> Iterable[tuple[Run, Survey]]:
        needed = plan.needed
        if source.partitions:

            def parse(raw: RawRows) -> tuple[Run, Survey]:
                return digest(raw, plan, self._store)

            return map_here(parse, source.partitions, needed, self._threads.count)
        jobs = (job for share in source.shares(False) for job in share(needed))
        return self._threads.stream(lambda job, _: digest(job(), plan, self._store), jobs)

    def parts(
        self, typing: Typing, origins: Ints, beside: Run | None
    ) -> tuple[list[Any], list[int]]:
        groups = typing.grouped(self._runs, attrgetter("label_count"))
        typed = self._threads.stream(lambda group, _: typing.apply(group, self._store), groups)
        runs = list(chain.from_iterable(typed))
        width = (
            len(typing.spellings) + len(typing.codings) + len(beside.positions if beside else ())
        )
        if any(isinstance(run.values, Reread) for run in runs):
            bounds = bounds_of_whole(runs, width)  # or two parts would each decode a shared run
        else:
            bounds = part_bounds(self.survey.rows, width)
        parts = [
            Rows(rows.stop - rows.start, origins, spans, beside=span_of(beside, rows))
            for rows, spans in zip(bounds, cut(runs, bounds), strict=True)
        ]
        return parts, [part.size for part in parts]


class ClusterLoad:
    """A source's rows, parsed by the workers and left with them."""

    def __init__(self, source: Source, plan: Plan, cluster: Cluster) -> None:
        self._cluster, self._plan = cluster, plan
        shares = (
            cluster.client.compute(source.partitions) if source.partitions else source.shares(True)
        )
        self._digests = [cluster.submit(_digest_share, share, plan) for share in shares]
        self._sizes: list[int] = []
        self.survey = Survey.empty(plan)
        for survey in cluster.stream(lambda digested, _: digested[1], self._digests):
            self.survey.extend(survey, plan)
            self.survey.raise_fault()
            self._sizes.append(survey.rows)
            report_progress("Reading", len(self._sizes), len(shares), "partitions")

    def parts(
        self, typing: Typing, origins: Ints, beside: Run | None
    ) -> tuple[list[Any], list[int]]:
        submit, start = self._cluster.submit, 0
        parts, sizes = [], []
        filled = [pair for pair in zip(self._digests, self._sizes, strict=True) if pair[1]]
        digests, share_sizes = zip(*filled or [(self._digests[0], 0)], strict=True)
        own_codes = self._codes_by_share(typing, digests)
        for digested, size, codes in zip(digests, share_sizes, own_codes, strict=True):
            runs = submit(partial(_type_share, typing.spellings, codes), digested)
            for rows in part_bounds(size, len(self._plan.forms)):
                extra = beside and _excerpt(beside, slice(start + rows.start, start + rows.stop))
                parts.append(submit(_part_maker(rows, origins, extra), runs))
                sizes.append(rows.stop - rows.start)
            start += size
        return parts, sizes

    def _codes_by_share(self, typing: Typing, digests: Sequence[Any]) -> Iterator[dict[int, Ints]]:
        """The codes of each share's own labels, so that no task is sent all the levels."""
        categories = list(typing.codings)

        def labels_in(digested: tuple[list[Run], Survey], _: int) -> dict[int, Labels]:
            return {at: labels_of(digested[1].profiles[at]) for at in categories}

        shares = self._cluster.stream(labels_in, digests) if categories else [{}] * len(digests)
        for group in typing.grouped(shares, lambda share: sum(map(len, share.values()))):
            yield from typing.codes(group)


def _digest_share(share: Share, plan: Plan) -> tuple[list[Run], Survey]:
    runs, total = [], Survey.empty(plan)
    for piece in share(plan.needed):
        run, survey = digest(piece(), plan, None)
        total.extend(survey, plan)
        if run.rows:
            runs.append(run)
    for profile in total.profiles.values():
        labels_of(profile)  # merged here, and not by whoever receives them
    return runs or [_no_rows(plan)], total


def _type_share(
    spellings: Mapping[int, tuple[Decision, Gaps]],
    codes: Mapping[int, Ints],
    digested: tuple[list[Run], Survey],
) -> list[Run]:
    runs, survey = digested
    codings = {at: Coding(labels_of(survey.profiles[at]), own) for at, own in codes.items()}
    return Typing(spellings, codings).apply(runs)


def _excerpt(run: Run, rows: slice) -> Run:
    columns = {position: run.column(position)[rows] for position in run.positions}
    return Run(rows.stop - rows.start, columns, {}, {})


def _part_maker(rows: slice, origins: Ints, beside: Run | None) -> Callable[[Sequence[Run]], Rows]:
    size, span = rows.stop - rows.start, span_of(beside, slice(None))
    return lambda runs: Rows(size, origins, cut(runs, [rows])[0], beside=span)


def load(source: Source, plan: Plan, executor: Threads | Cluster) -> LocalLoad | ClusterLoad:
    """Read `source`; and again if a column's first runs passed for numbers and later ones not."""

    def read(plan: Plan) -> LocalLoad | ClusterLoad:
        if isinstance(executor, Threads):
            return LocalLoad(source, plan, executor)
        return ClusterLoad(source, plan, executor)

    loaded = read(plan)
    mixed = {
        position: replace(plan.forms[position], into="text")
        for position, profile in loaded.survey.profiles.items()
        if profile.is_mixed
    }
    if not mixed:
        return loaded
    del loaded
    return read(replace(plan, forms={**plan.forms, **mixed}))
