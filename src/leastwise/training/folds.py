"""One training set, with its own encoding and what has been worked out from its moments."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from leastwise import limits
from leastwise.arrays import Flags, Ints
from leastwise.data.blocks import Split
from leastwise.data.dataset import Dataset
from leastwise.linalg.factorization import Factorization
from leastwise.linalg.moments import Moments
from leastwise.linalg.spreads import Spreads
from leastwise.linalg.within import Within
from leastwise.solvers.forms import Form
from leastwise.solvers.quadratic import Quadratic
from leastwise.terms.basis import Basis
from leastwise.terms.encoding import Encoding
from leastwise.training.rank import decide_rank

_KEPT_CELLS = 4_000_000


@dataclass(eq=False)
class Fold:
    dataset: Dataset
    split: Split
    encoding: Encoding
    own_basis: (
        Basis  # acts as `encoding.basis` does on this data, but has this set's own statistics
    )
    form: Form
    train: Moments | Spreads
    held: Moments | Spreads | None
    _quadratic: Quadratic | None = field(default=None, init=False)
    _factorizations: dict[bool, Factorization] = field(default_factory=dict, init=False)

    @property
    def has_moments(self) -> bool:
        return isinstance(self.train, Moments)

    @property
    def quadratic(self) -> Quadratic:
        if self._quadratic is None:
            assert isinstance(self.train, Moments)
            self._quadratic = Quadratic.of(self.train, self.encoding, self.form)
        return self._quadratic

    def factorization(self, precise: bool = False) -> Factorization:
        """Of every term but the levels of large categories. `precise` is for a reported fit."""
        if self.encoding.absorbed:
            return self.within.factorization
        if precise not in self._factorizations:
            self._factorizations[precise] = decide_rank(
                self.dataset, self.split, self.encoding, self.quadratic, precise
            )
        return self._factorizations[precise]

    @cached_property
    def within(self) -> Within:
        return self.within_only(self.encoding.is_absorbed)

    def within_only(self, is_effect: Flags) -> Within:
        """With just these columns as the effects."""
        encoding, (gram, cross, _, _) = self.encoding, self.quadratic
        columns = encoding.terms[(encoding.is_live & ~is_effect)[encoding.terms]]
        limits.require_memory(
            80 * (len(columns) + 1) * encoding.stack.width,
            f"Taking the fixed effects out of {len(columns):,} terms",
            "Absorb the other categories too.",
        )
        variance = encoding.marginals.target_variance
        return Within.of(
            gram, cross, variance, columns, is_effect & encoding.is_live, encoding.rows
        )

    def with_encoding(self, encoding: Encoding) -> Fold:
        return replace(self, encoding=encoding)

    def keeping(self, kept: Flags | Ints) -> Fold:
        """With only these columns of the stack, and the intercept if there is one."""
        return self.with_encoding(self.encoding.keeping(kept))

    def shed(self) -> None:
        """Let go of large matrices that cross-validation can make again."""
        stack = self.encoding.stack
        cells = stack.width * (stack.width if self.form is Form.DENSE else stack.dense)
        if cells > _KEPT_CELLS and self.split.held not in (None, self.dataset.partition.holdout):
            self._quadratic, self._factorizations = None, {}
