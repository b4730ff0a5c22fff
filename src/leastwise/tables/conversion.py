"""Turning the text of runs into values and level codes, once the roles are decided."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow as pa

from leastwise.arrays import Floats, Ints
from leastwise.tables.cells import Text
from leastwise.tables.gaps import Gaps
from leastwise.tables.labels import Coding, Labels
from leastwise.tables.levels import LevelIndex
from leastwise.tables.profile import Profile
from leastwise.tables.roles import Decision
from leastwise.tables.runs import Plan, Run, narrowed
from leastwise.tables.store import Store, loaded
from leastwise.tables.table import MISSING
lazy from leastwise.tables.arrow_cells import text_of
lazy from leastwise.tables.parsing import label_values


@dataclass(frozen=True)
class Typing:
    """Gives runs their decided roles. Only each run's distinct texts are looked at again."""

    spellings: Mapping[int, tuple[Decision, Gaps]]  # of numbers and dates
    codings: Mapping[int, Coding]  # of categories

    @classmethod
    def of(
        cls, decisions: Mapping[int, Decision], profiles: Mapping[int, Profile], plan: Plan
    ) -> Typing:
        spellings, codings = {}, {}
        for position, decision in decisions.items():
            column, gaps = decision.column, plan.forms[position].gaps
            if column.role == "category":
                labels = labels_of(profiles[position])
                codings[position] = Coding(labels, LevelIndex(column.levels, gaps).codes(labels))
            elif column.role != "unused":
                spellings[position] = decision, gaps
        return cls(spellings, codings)

    def grouped[T](self, items: Iterable[T], label_count: Callable[[T], int]) -> Iterator[list[T]]:
        """Groups with more labels than the codings have, so that looking them up is linear."""
        enough = 3 * sum(len(coding.labels) for coding in self.codings.values())
        group, labels = [], 0
        for item in items:
            group.append(item)
            labels += label_count(item)
            if labels >= enough:
                yield group
                group, labels = [], 0
        if group:
            yield group

    def codes(self, pieces: Sequence[Mapping[int, Labels]]) -> list[dict[int, Ints]]:
        """For each piece, the codes of its labels in each category."""
        found: list[dict[int, Ints]] = [{} for _ in pieces]
        for position, coding in self.codings.items():
            having = [index for index, piece in enumerate(pieces) if position in piece]
            codes = coding.look_up([pieces[index][position] for index in having])
            for index, own in zip(having, codes, strict=True):
                found[index][position] = own
        return found

    def apply(self, runs: Sequence[Run], store: Store | None = None) -> list[Run]:
        labels = [
            {at: text.labels for at, text in _texts_of(run).items() if at in self.codings}
            for run in (runs if self.codings else ())
        ]
        pairs = zip(runs, self.codes(labels) or [{}] * len(runs), strict=True)
        return [self._typed(run, codes, store) for run, codes in pairs]

    def _typed(self, run: Run, codes: Mapping[int, Ints], store: Store | None) -> Run:
        # A run with no value at all cannot show that it belongs to a category.
        typed: dict[int, NDArray[Any]] = {
            at: np.full(run.rows, MISSING, np.int8) for at in self.codings if at not in codes
        }
        for position, text in _texts_of(run).items():
            # The last entry is what a null stands for.
            if position in codes:
                lookup = np.append(codes[position], MISSING)
                typed[position] = narrowed(lookup, int(lookup.max()) + 1).take(text.data)
            elif position in self.spellings:
                typed[position] = np.append(self._values(position, text.labels), np.nan)[text.data]
        return Run(run.rows, run.values, store.keep(typed) if store else typed, run.kept)

    def _values(self, position: int, labels: Labels) -> Floats:
        decision, gaps = self.spellings[position]
        values = label_values(labels, decision.spelling, decision.units, gaps, decision.last_year)
        return values / decision.divisor


def labels_of(profile: Profile) -> Labels:
    return profile.labels.merged()[0] if profile.labels else []


def _texts_of(run: Run) -> Mapping[int, Text]:
    texts = loaded(run.texts)
    if all(isinstance(text, Text) for text in texts.values()):
        return texts
    # The labels are copied, so that holding them does not hold the run.
    unpacked = {position: text_of(dictionary) for position, dictionary in texts.items()}
    return {at: Text(text.data, pa.concat_arrays([text.labels])) for at, text in unpacked.items()}
