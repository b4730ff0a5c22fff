"""What `fit` returns: an outcome, with the ways to look at it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow as pa

from leastwise.arrays import Floats
from leastwise.errors import InputError
from leastwise.files import PathLike, write_text
from leastwise.fitting import Outcome
from leastwise.fitting.outcome import Analyses
from leastwise.inference.anova import wald_tests
from leastwise.inference.estimate import Estimate
from leastwise.inference.hypotheses import tested
from leastwise.saved import Model
lazy from leastwise.present.charts import figures
lazy from leastwise.present.report import notebook_html, report_html
lazy from leastwise.present.terminal import summary_text


def arrow_table(columns: Mapping[str, NDArray[Any]]) -> Any:
    """With nulls in place of NaN."""

    def column(values: NDArray[Any]) -> Any:
        return pa.array(values, mask=~np.isfinite(values) if values.dtype.kind == "f" else None)

    return pa.table({name: column(values) for name, values in columns.items()})


class Result(Outcome):
    """A fitted, scored and explained model. Print it for the summary."""

    @cached_property
    def model(self) -> Model:
        return Model(self.build_model().parameters, self.paths)

    @property
    def terms(self) -> Any:
        """An Arrow table with a row for each term."""
        types = dict.fromkeys(self.term_values, pa.float64()) | {
            "fold_weights": pa.list_(pa.float64())
        }
        classes = {"class": pa.array(self.term_classes).type} if self.term_classes else {}
        schema = pa.schema({"name": pa.string()} | classes | types)
        return pa.Table.from_pylist(self.term_rows(), schema)

    @property
    def search(self) -> Any:
        """An Arrow table with a row for each λ tried: strength, score and se."""
        return arrow_table(
            self.search_values or dict.fromkeys(("strength", "score", "se"), np.empty(0))
        )

    @property
    def history(self) -> Any:
        """An Arrow table with a row for each epoch of gradient descent, or else None."""
        return self.descent and arrow_table(self.descent.history())

    @property
    def covariance(self) -> Floats:
        """Of the weights, in the order of `terms`. It is NaN for a term with no standard error."""
        return self._estimated().covariance

    def test(self, *hypotheses: str) -> dict[str, Any]:
        """Wald's joint test of linear hypotheses about the weights, such as "a + a:b = 0"."""
        return tested(self._estimated(), self.term_names, hypotheses)

    @property
    def anova(self) -> Any:
        """An Arrow table with a type II test of each term of the formula."""
        estimate, sources = self._estimated(), self.sources()
        tests = (
            self._with_rows().likelihood_ratios()
            if self.has_likelihood_ratios
            else wald_tests(estimate, sources)
        )
        return arrow_table(
            {
                "source": np.array([each.name for each in sources], dtype=str),
                "df": np.array([each.df for each in tests], dtype=np.int64),
                "statistic": np.array([each.statistic for each in tests]),
                "p": np.array([each.p for each in tests]),
            }
        )

    @property
    def effects(self) -> Any:
        """An Arrow table of each column's average marginal effect, in the target's units."""
        return arrow_table(self._with_rows().effects())

    def means(self, column: str) -> Any:
        """An Arrow table of the mean prediction with every row at each of the column's levels."""
        return arrow_table(self._with_rows().means(column))

    def _estimated(self) -> Estimate:
        if self.estimate is not None:
            return self.estimate
        if self.settings.penalty.shrinks:
            raise InputError(
                'This needs standard errors. Fit with penalty="none", and not flexible.'
            )
        raise InputError("This fit has no standard errors: it is short of the optimum, or of rows.")

    def _with_rows(self) -> Analyses:
        self._estimated()
        if self.analyses is None:
            raise InputError("This result no longer has its data. Fit again to get this.")
        return self.analyses

    def out_of_fold(self) -> Any:
        """An Arrow table of each row's prediction by a model that did not see it."""
        if self.predict_unseen is None:
            raise InputError("This result no longer has its data. Fit again to get its rows.")
        return arrow_table(self.predict_unseen())

    def diagnostics(self) -> Any:
        """An Arrow table of each row's fitted value, residual, leverage and Cook's distance."""
        if self.diagnose is None:
            raise InputError("This result no longer has its data. Fit again to get diagnostics.")
        return arrow_table(self.diagnose())

    @property
    def figures(self) -> dict[str, Any]:
        """The report's charts as Plotly figures, by name."""
        return figures(self)

    def report(self, path: PathLike) -> None:
        """Write the report: one HTML file that works offline."""
        write_text(path, report_html(self), self.paths)

    def __str__(self) -> str:
        return summary_text(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return notebook_html(self)
