"""A prediction as a baseline plus one effect for each column, or set of columns that act together.

A term is measured from its training mean, so an effect averages 0 over the training rows.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
lazy from scipy import sparse

from leastwise import limits
from leastwise.arrays import Floats, Ints, runs, totals
from leastwise.errors import InputError
from leastwise.linalg.design import Design
from leastwise.model.answers import Answers
from leastwise.model.evaluation import LinearPart
from leastwise.model.parameters import Parameters
from leastwise.terms.basis import Basis

OFFSET, CEILING = "(offset)", "(ceiling)"
# Up to this many, a column is listed even if it has no weight.
_ALL_LISTED = 1000
_MOST_WRITTEN_OUT = 64


def column_sets(known: Parameters) -> list[tuple[int, ...]]:
    """Those that have an effect: single columns, and then the others."""
    basis, weighed = known.basis, known.terms[known.weights.any(axis=0)]
    sources = basis.sources[weighed]
    alone = (
        range(len(known.columns))
        if len(known.columns) <= _ALL_LISTED
        else np.unique(sources[sources >= 0]).tolist()
    )
    together = dict.fromkeys(tuple(basis.products[at]) for at in weighed[sources < 0].tolist())
    return [*((at,) for at in alone), *together]


def _owners(basis: Basis, sets: Sequence[tuple[int, ...]]) -> Ints:
    """For each column of the stack, its place among the sets; past the last if it has none."""
    places = {columns: at for at, columns in enumerate(sets)}
    by_input = np.full(len(basis.input_names) + 1, len(sets))
    alone = [columns[0] for columns in sets if len(columns) == 1]
    by_input[alone] = np.arange(len(alone))
    owners = by_input[basis.sources]
    for at, columns in basis.products.items():
        owners[at] = places.get(tuple(columns), len(sets))
    return owners


class Effects:
    def __init__(
        self,
        known: Parameters,
        linear: LinearPart,
        reasons: int = 0,
        sets: Sequence[tuple[int, ...]] = (),
    ) -> None:
        """Of some `sets` of columns, or else of all."""
        self.sets = sets = sets or column_sets(known)
        if len(sets) * known.loss.outputs > limits.EFFECTS:
            raise InputError(
                f"This model has {len(sets) * known.loss.outputs:,} effects, and at most "
                f"{limits.EFFECTS:,} can be listed for each row. A lasso (--penalty l1) keeps "
                "fewer."
            )
        if not isinstance(reasons, int | np.integer) or reasons < 0:
            raise InputError(f"--reasons must be a whole number of 0 or more; it is {reasons!r}.")
        self.names = [" × ".join(known.columns[at].name for at in each) for each in sets]
        self._baseline, self._log, self._reasons = known.baseline, known.log, reasons
        self._labels = known.target.classes if known.loss.outputs > 1 else None
        stack, (_, self._centre, coef, _) = linear.basis.stack, linear.mean
        owners, of_terms = _owners(linear.basis, sets), _owners(known.basis, sets)[known.terms]
        self._constants = np.array(
            [
                -totals(of_terms, each * linear.uncentred, len(sets) + 1)[:-1]
                for each in known.weights
            ]
        )
        self._dense = 1 + np.flatnonzero(coef[:, 1 : stack.dense].any(axis=0))
        self._gathering = [
            _gathering(each[self._dense], owners[self._dense], len(sets)) for each in coef
        ]
        self._by_slot = coef[:, stack.dense :]
        firsts = (int(owners[slots.start]) for slots in stack.categories)
        self._categories = [(at, owner) for at, owner in enumerate(firsts) if owner < len(sets)]

    def __call__(self, design: Design) -> Floats:
        """Outputs × sets × rows."""
        effects = np.empty((*self._constants.shape, len(design)))
        for run in runs(len(design), len(self._dense) + 1, 1024):
            terms = design[run].columns(self._centre, self._dense).T
            for own, gathering, constants in zip(
                effects, self._gathering, self._constants, strict=True
            ):
                np.add(gathering @ terms, constants[:, None], out=own[:, run])
        for at, owner in self._categories:
            effects[:, owner] += self._by_slot.take(design.slots[:, at], axis=1)
        return effects

    def columns(self, design: Design, offsets: Floats | None, prefix: str = "") -> Answers:
        """The baseline, and then what is added to it. For several classes, each has its own."""
        effects, columns = self(design), Answers()
        reasons = self._largest(effects)
        for at, (baseline, own) in enumerate(zip(self._baseline, effects, strict=True)):
            label = f"{self._labels[at]}: " if self._labels else ""
            columns[f"{label}baseline"] = np.full(len(design), baseline)
            added = list(zip(self.names, own, strict=True))
            if self._log:
                room = np.log(self._log.ceiling) - baseline - own.sum(axis=0)
                added.append((CEILING, np.minimum(room, 0)))
            for name, values in (*added, *([] if offsets is None else [(OFFSET, offsets)])):
                name = f"{prefix}{label}{name}"
                columns[f"{name} (effect)" if name in columns or name in reasons else name] = values
        return columns | reasons

    def _largest(self, effects: Floats) -> Answers:
        """Among several classes, those that set the named one apart from their average."""
        if not self._reasons:
            return {}
        own = effects[0]
        if self._labels:
            named = (effects.sum(axis=1) + self._baseline[:, None]).argmax(axis=0)
            own = np.take_along_axis(effects, named[None, None], axis=0)[0] - effects.mean(axis=0)
        order = np.argsort(-np.abs(own), axis=0, kind="stable")[: self._reasons]
        signs = np.sign(np.take_along_axis(own, order, axis=0)).astype(np.intp)
        words = np.array([["", f"{name} (+)", f"{name} (-)"] for name in self.names])
        return {f"reason{at + 1}": words[each, signs[at]] for at, each in enumerate(order)}


def _gathering(coef: Floats, owners: Ints, count: int) -> Any:
    """Sets × terms: the matrix that weighs each term and adds it to its own set."""
    if len(coef) > _MOST_WRITTEN_OUT:
        return sparse.csr_array((coef, (owners, np.arange(len(coef)))), (count, len(coef)))
    return (np.arange(count)[:, None] == owners) * coef
