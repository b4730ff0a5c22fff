"""Linear hypotheses about the weights, as people write them: "female + female:married = 0"."""

import itertools
import re
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from leastwise.arrays import Floats
from leastwise.errors import InputError, suggestion
from leastwise.inference.estimate import Estimate
from leastwise.terms.expression import Node
from leastwise.terms.expression_parser import ExpressionParser
from leastwise.terms.formula_tokens import Tokens

_MOST_REORDERED = 3


def tested(estimate: Estimate, names: Sequence[str], texts: Sequence[str]) -> dict[str, Any]:
    """Wald's test of all of them together. `names` are those of the estimate's coefficients."""
    if not texts or not all(isinstance(text, str) for text in texts):
        raise InputError('Give one or more hypotheses, as in test("a = 0", "b = 0").')
    reader = _Reader(names)
    forms = np.array([form for text in texts for form in reader.restrictions(text)])
    slopes, constants = forms[:, :-1], forms[:, -1]
    for at in np.flatnonzero(slopes.any(axis=0) & ~estimate.is_estimated)[:1].tolist():
        raise InputError(
            f'"{names[at]}" has no estimate to test: it is aliased, absorbed or at a bound.'
        )
    if not slopes.any(axis=1).all():
        raise InputError('Each hypothesis must depend on a term, as in "exper = 0".')
    _check_consistent(slopes, constants)
    gaps = estimate.combined(slopes, slopes @ estimate.coef + constants)
    test = estimate.test(*gaps.wald())
    if np.isnan(test.statistic):
        raise InputError(
            "The standard errors cannot test this: a term in it has none, or there are too few "
            "clusters for so many hypotheses."
        )
    found: dict[str, Any] = {"hypotheses": list(texts), **test._asdict()}
    found |= {
        "distribution": "chi2" if estimate.freedom is None else "F",
        "residual_df": estimate.freedom,
    }
    if len(slopes) == 1:
        own = estimate.combined(slopes)
        table = {"estimate": own.coef} | own.table()
        found |= {name: float(table[name][0]) for name in ("estimate", "se", "low", "high")}
    return found


def _check_consistent(slopes: Floats, constants: Floats) -> None:
    lengths = np.linalg.norm(slopes, axis=1)
    slopes, constants = slopes / lengths[:, None], constants / lengths
    missed = slopes @ np.linalg.lstsq(slopes, constants, rcond=None)[0] - constants
    if np.abs(missed).max() > 1e-8 * np.abs(constants).max():
        raise InputError("These hypotheses contradict each other. Test them apart.")


class _Reader:
    """A term's name may hold any sign, so names are found first, and the rest is an expression."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names, self._places = names, dict[str, int]()
        for at, name in enumerate(names):
            parts = name.split(":")
            orders = itertools.permutations(parts) if len(parts) <= _MOST_REORDERED else [parts]
            self._places |= {_squeezed(":".join(order)): at for order in orders}
        self._places |= {_squeezed(name): at for at, name in enumerate(names)}

    def restrictions(self, text: str) -> list[Floats]:
        """For each, the slopes and last the constant of what is said to be 0."""
        tokens = Tokens(self._with_places(text), "the hypothesis")
        parser = ExpressionParser(tokens, str)
        sides = [self._linear(parser.expression(5), text)]
        while tokens.take("=", "=="):
            sides.append(self._linear(parser.expression(5), text))
        if tokens.next.is_sign("<", ">", "<=", ">=", "!="):
            raise InputError(f'A hypothesis says what is equal, and "{text}" does not. Use =.')
        if tokens.next.kind != "end":
            self._refuse(text, tokens.next.text)
        return [left - right for left, right in itertools.pairwise(sides)] or sides

    def _with_places(self, text: str) -> str:
        """With each name as its place, in backticks."""
        squeezed = _squeezed(text)
        present = sorted((name for name in self._places if name in squeezed), key=len, reverse=True)
        spaced = (r"\s*".join(map(re.escape, name)) for name in present)
        pattern = rf"`([^`]*)`|(?<![\w.:])({'|'.join(spaced) or '$^x'})(?![\w.:(\[^])"

        def place(found: re.Match[str]) -> str:
            if (name := _squeezed(found[1] if found[2] is None else found[2])) not in self._places:
                self._refuse(text, found[1])
            return f" `{self._places[name]}` "

        return re.sub(pattern, place, text)

    def _linear(self, tree: Node, text: str) -> Floats:
        form = np.zeros(len(self._names) + 1)
        if tree.kind == "number":
            form[-1] = tree.value
            return form
        if tree.kind == "column" and tree.value.isdecimal():
            form[int(tree.value)] = 1
            return form
        if tree.kind not in ("+", "-", "*", "/", "negative"):
            self._refuse(text, str(tree))
        left, right = ([form] + [self._linear(each, text) for each in tree.operands])[-2:]
        if tree.kind in ("+", "-", "negative"):
            return left + right if tree.kind == "+" else left - right
        if tree.kind == "*" and not left[:-1].any():
            left, right = right, left
        if right[:-1].any() or (tree.kind == "/" and not right[-1]):
            raise InputError(
                f'"{text}" is not linear in the weights: multiply or divide only by numbers.'
            )
        return left * float(right[-1] if tree.kind == "*" else 1 / right[-1])

    def _refuse(self, text: str, part: str) -> NoReturn:
        column = part.partition("=")[0]
        if "=" in part and any(name.startswith(f"{column}=") for name in self._names):
            raise InputError(
                f'There is no term "{part}". A reference level has none: its weight is 0, and the '
                "other levels are measured from it."
            )
        raise InputError(
            f'The hypothesis "{text}" names something that is not a term. '
            + suggestion(part, self._names)
        )


def _squeezed(text: str) -> str:
    return "".join(text.split())
