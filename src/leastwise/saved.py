"""The model that users hold: it predicts, explains, exports and watches new rows."""

from pathlib import Path
from typing import Any

lazy import pyarrow as pa

from leastwise.files import PathLike, write_text
from leastwise.model import PredictingModel
from leastwise.monitoring import Checkup, check_up
lazy from leastwise.exporting.rating import rating_columns
lazy from leastwise.exporting.statement import select_statement
lazy from leastwise.model import storage
lazy from leastwise.present.charts import as_figure
lazy from leastwise.present.charts.waterfall import waterfall_chart
lazy from leastwise.present.checkup import checkup_html, checkup_text


class ScoreReport(Checkup):
    """How a model does on new rows. Print it for the summary."""

    def report(self, path: PathLike) -> None:
        """Write one HTML file that works offline."""
        write_text(path, checkup_html(self), self.paths)

    def __repr__(self) -> str:
        return checkup_text(self)


class Model(PredictingModel):
    __doc__ = PredictingModel.__doc__

    def score(self, data: Any, target: Any = None, **reading: Any) -> ScoreReport:
        """Scores, bias and coverage where the rows have the target, and in any case their drift.

        `target` is an array of its values, for data that has no such column.
        """
        return ScoreReport(**vars(check_up(self, data, target, reading, self._protected)))

    def waterfall(self, data: Any, row: int = 0, **reading: Any) -> Any:
        """A Plotly figure of one row, counted from 0: from the baseline to its prediction."""
        return as_figure(waterfall_chart(self, data, row, reading))

    def to_sql(self, table: str, dialect: str = "duckdb") -> str:
        """One SELECT that gives the table's columns, and then those of `predict`."""
        return select_statement(self, table, dialect)

    def rating_table(self) -> Any:
        """An Arrow table with the effect of each level or knot."""
        columns = rating_columns(self.parameters)
        return pa.table({name: pa.array(each, from_pandas=True) for name, each in columns.items()})


def load(path: PathLike) -> Model:
    """Open a saved model. Nothing in the file is ever run as code."""
    return Model(storage.read(path), [Path(path).expanduser().resolve()])
