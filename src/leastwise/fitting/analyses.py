"""What can be asked of an unpenalised fit while it still has its rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.fitting.outcome import Columns
from leastwise.inference.anova import likelihood_ratio_tests, sources_of
from leastwise.inference.estimate import Test
from leastwise.inference.margins import Averager, Margins
from leastwise.inference.table import Inference
from leastwise.model.parameters import Target


@dataclass(frozen=True)
class RowAnalyses:
    inference: Inference
    target: Target

    def likelihood_ratios(self) -> list[Test]:
        rows = self.inference.rows
        try:
            return likelihood_ratio_tests(self.inference, sources_of(rows.final))
        finally:
            rows.trainer.rows.release()

    def effects(self) -> Columns:
        return self._table(self._averager().effects(), "name", "effect")

    def means(self, column: str) -> Columns:
        return self._table(self._averager().means(column), "level", "mean")

    def _averager(self) -> Averager:
        return Averager(self.inference, self.target.correction)

    def _table(self, margins: Margins, label: str, value: str) -> Columns:
        names, table = np.array(margins.names, dtype=str), margins.estimate.table()
        labels: dict[str, Any] = {label: names}
        classes: Sequence[Any] = self.target.classes or ()
        if len(margins.estimate.coef) > len(names):
            labels = {label: names.repeat(len(classes)), "class": np.tile(classes, len(names))}
        figures = {value: margins.estimate.coef} | {
            name: table[name] for name in ("se", "low", "high")
        }
        is_known = margins.estimate.is_estimable
        return labels | {name: np.where(is_known, each, np.nan) for name, each in figures.items()}
