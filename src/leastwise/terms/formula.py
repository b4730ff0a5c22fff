"""Formulas in the notation of R and statsmodels. They are parsed, and never run as code.

Whatever R would silently read as another model than the one meant, such as `x^2`, is refused.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, NoReturn

from leastwise.errors import InputError, listed
from leastwise.terms.formula_tokens import Token, Tokens
from leastwise.terms.kinds import NUMBER_FUNCTIONS
from leastwise.terms.recipe import check_term_count
from leastwise.terms.transform import TRANSFORMS

_FUNCTIONS = ("C", *NUMBER_FUNCTIONS)
_HIGHEST_POWER = 20
_MOST_CHARACTERS = 100_000
_HIGHEST_ORDER = 12
# Stands for the columns that are not named, until the table has been read.
OTHER_COLUMNS = "\0others"


class Call(NamedTuple):
    """One factor as it was typed: `poly(x, 3)` is Call("x", "poly", 3)."""

    name: str
    function: str = "value"
    degree: int = 1

    @property
    def is_bare(self) -> bool:
        return self.function == "value"

    def __str__(self) -> str:
        name = self.name if re.fullmatch(r"[^\W\d][\w.]*", self.name) else f"`{self.name}`"
        if self.is_bare:
            return name
        return f"{self.function}({name}{f', {self.degree}' * (self.function == 'poly')})"


Product = tuple[Call, ...]
# In the order written, and keyed so that a:b and b:a are one term.
_Terms = dict[frozenset[Call], Product]


class Formula(NamedTuple):
    target: Call
    terms: tuple[Product, ...]
    intercept: bool
    has_dot: bool
    removed: tuple[str, ...]  # the columns that stand after a minus
    nesting: tuple[Call, ...]  # the factors that stand before a slash

    def names(self, function: str | None = None) -> tuple[str, ...]:
        """The feature columns named, or those inside one function."""
        calls = (call for term in self.terms for call in term if call.name != OTHER_COLUMNS)
        return tuple({call.name: 0 for call in calls if function in (None, call.function)})


def parse_formula(
    text: str, others: Sequence[str] = (OTHER_COLUMNS,), exact_name: Callable[[str], str] = str
) -> Formula:
    """Parse `text`. Once the table is known, `others` are the columns that `.` stands for, and
    `exact_name` gives the table's own spelling of a name."""
    if len(text) > _MOST_CHARACTERS:
        raise _too_large()
    return _Parser(Tokens(text), others, exact_name).formula()


def _too_large() -> InputError:
    return InputError(
        f"The formula is too large: at most {_MOST_CHARACTERS:,} characters and interactions "
        f"of {_HIGHEST_ORDER} columns. Write out the terms that you need."
    )


def _keyed(products: Iterable[Product]) -> _Terms:
    terms: _Terms = {}
    for product in products:
        terms.setdefault(frozenset(product), tuple(dict.fromkeys(product)))
    return terms


def _joined(first: _Terms, second: _Terms) -> _Terms:
    return first | {key: term for key, term in second.items() if key not in first}


def _crossed(left: _Terms, right: _Terms) -> _Terms:
    check_term_count(len(left) * len(right))
    crossed = _keyed(first + second for first in left.values() for second in right.values())
    if any(len(term) > _HIGHEST_ORDER for term in crossed):
        raise _too_large()
    return crossed


def _written(term: Product) -> str:
    return ":".join(map(str, term))


class _Parser:
    """Recursive descent. From loosest to tightest: + and -, then * and /, %in%, : and ^."""

    def __init__(
        self, tokens: Tokens, others: Sequence[str], exact_name: Callable[[str], str]
    ) -> None:
        self._tokens, self._others, self._exact_name = tokens, others, exact_name
        self._intercept, self._has_dot = True, False
        self._removed: list[str] = []
        self._nesting: list[Call] = []

    def formula(self) -> Formula:
        tokens = self._tokens
        if tokens.count("~") != 1 or tokens.next.is_sign("~"):
            raise InputError('A formula has the form "target ~ a + b".')
        target = self._factor() if tokens.next.kind in ("name", "quoted") else None
        if target is None or target.function not in ("value", *TRANSFORMS) or not tokens.take("~"):
            raise InputError(
                "Left of ~ stands one column, alone or inside log, log1p or sqrt. To predict a "
                "difference or a ratio, add it to the table as a column. Put a name with spaces "
                "or signs in `backticks`."
            )
        terms = self._sum(is_removed=False)
        if tokens.next.kind != "end":
            self._refuse_next()
        ordered = tuple(sorted(terms.values(), key=len))
        extras = self._has_dot, tuple(self._removed), tuple(self._nesting)
        return Formula(target, ordered, self._intercept, *extras)

    def _sum(self, is_removed: bool) -> _Terms:
        terms: _Terms = {}
        sign: str | None = self._tokens.take("+", "-") or "+"
        while sign:
            part = self._product(is_removed != (sign == "-"))
            if sign == "-":
                self._remove(terms, part)
            else:
                terms.update({key: term for key, term in part.items() if key not in terms})
            sign = self._tokens.take("+", "-")
        return terms

    def _remove(self, terms: _Terms, part: _Terms) -> None:
        self._removed += [call.name for term in part.values() for call in term]
        absent = [term for key, term in part.items() if terms.pop(key, None) is None]
        is_table_known = OTHER_COLUMNS not in self._others
        # A dot leaves out some columns of its own accord, and naming one of those does no harm.
        is_harmless = self._has_dot and all(
            len(term) == 1 and term[0].name not in self._others for term in absent
        )
        if absent and len(absent) == len(part) and is_table_known and not is_harmless:
            raise InputError(
                f'In a formula, minus removes a term, but "{_written(absent[0])}" is not among '
                "those before it. For a difference, add it to the table as a column."
            )

    def _product(self, is_removed: bool) -> _Terms:
        terms = self._interaction(is_removed, "%in%")
        while sign := self._tokens.take("*", "/"):
            right = self._interaction(is_removed, "%in%")
            self._check_operands(terms, right, sign)
            if sign == "*":
                terms = _joined(_joined(terms, right), _crossed(terms, right))
            else:
                outer = tuple(call for term in terms.values() for call in term)
                self._nesting += outer
                terms = _joined(terms, _crossed(_keyed([outer]), right))
        return terms

    def _interaction(self, is_removed: bool, sign: str) -> _Terms:
        """`a %in% b` and `a:b` are the same product, and differ only in how tightly they bind."""

        def operand() -> _Terms:
            return self._power(is_removed) if sign == ":" else self._interaction(is_removed, ":")

        terms = operand()
        while self._tokens.take(sign):
            right = operand()
            self._check_operands(terms, right, sign)
            terms = _crossed(terms, right)
        return terms

    def _check_operands(self, left: _Terms, right: _Terms, sign: str) -> None:
        if not (left and right) and self._others:
            raise InputError("A number cannot be a factor in a formula. Put names in `backticks`.")
        if len(left) == len(right) == 1:
            [first], [second] = left.values(), right.values()
            if twice := [call for call in second if call in first and call.name != OTHER_COLUMNS]:
                self._refuse_power(f"{_written(first)}{sign}{_written(second)}", twice[0], 2)

    def _power(self, is_removed: bool) -> _Terms:
        is_dot, removals = self._tokens.next.is_sign("."), len(self._removed)
        base = self._atom(is_removed)
        sign = self._tokens.take("^", "**")
        if not sign:
            return base
        order = self._whole_number(
            f"After {sign} stands a whole number, as in (a + b){sign}2. For a root, write sqrt(a)."
        )
        if order > _HIGHEST_ORDER:
            raise _too_large()
        if len(base) == 1 and not is_dot and OTHER_COLUMNS not in (call.name for call in min(base)):
            [term] = base.values()
            if len(term) > 1 or len(self._removed) > removals:
                raise InputError(
                    f"In a formula, {sign} after a bracket would not raise to a power. For a power "
                    "of a product or a difference, add it to the table as a column."
                )
            self._refuse_power(f"{_written(term)}{sign}{order}", term[0], order)
        terms = base
        for _ in range(order - 1):
            terms = _joined(terms, _crossed(terms, base))
        return terms

    def _refuse_power(self, written: str, call: Call, degree: int) -> NoReturn:
        remedy = f"For a number's powers up to {degree}, write {Call(call.name, 'poly', degree)}"
        if not call.is_bare:
            remedy = f"For a power of {call}, add it to the table as a column"
        raise InputError(f'In a formula, "{written}" would not raise to a power. {remedy}.')

    def _atom(self, is_removed: bool) -> _Terms:
        tokens = self._tokens
        if tokens.take("("):
            terms = self._sum(is_removed)
            if not tokens.take(")"):
                self._refuse_next()
            return terms
        if tokens.take("."):
            self._has_dot = True
            return _keyed((Call(name),) for name in self._others)
        if tokens.next.kind == "number":
            number = tokens.pop().text
            if number not in ("0", "1"):
                raise InputError(
                    f"A formula cannot hold the number {number}: only 1 and 0, for an intercept "
                    "and none. Put a name that is a number in `backticks`."
                )
            self._intercept = (number == "1") != is_removed
            return {}
        return _keyed([(self._factor(),)])

    def _factor(self) -> Call:
        tokens, first = self._tokens, self._tokens.next
        function = first.text.removeprefix("np.")
        if first.kind != "name" or function == "Q" or not tokens.following.is_sign("("):
            return Call(self._name())
        tokens.pop()
        tokens.take("(")
        is_named = tokens.next.kind in ("name", "quoted")
        if function not in _FUNCTIONS or not is_named:
            self._refuse_call(first)
        if tokens.following.is_sign("(") and tokens.next.text != "Q":
            self._refuse_call(first)
        name, degree = self._name(), 1
        if function == "poly" and tokens.take(","):
            if tokens.next.kind in ("name", "quoted"):
                self._refuse_call(first)
            degree = self._whole_number(f"The degree of poly must be 1 to {_HIGHEST_POWER}.")
            if degree > _HIGHEST_POWER:
                raise InputError(f"The degree of poly must be 1 to {_HIGHEST_POWER}.")
        elif function == "poly":
            self._refuse_call(first)
        if not tokens.take(")"):
            self._refuse_call(first)
        return Call(name, function, degree)

    def _name(self) -> str:
        tokens = self._tokens
        if tokens.next.kind not in ("name", "quoted"):
            self._refuse_next()
        token = tokens.pop()
        if token.kind == "name" and tokens.take("("):
            if token.text != "Q" or tokens.next.kind != "quoted":
                self._refuse_call(token)
            name = self._name()
            if not tokens.take(")"):
                self._refuse_call(token)
            return name
        return self._exact_name(token.text)

    def _whole_number(self, complaint: str) -> int:
        token = self._tokens.pop()
        if token.kind != "number" or not re.fullmatch(r"[1-9]\d{0,8}", token.text):
            raise InputError(complaint)
        return int(token.text)

    def _refuse_call(self, function: Token) -> NoReturn:
        raise InputError(
            f'A formula cannot hold "{self._tokens.call_at(function)}". Its functions are '
            f"{listed(_FUNCTIONS)}, each of one bare column; poly also takes a degree, as in "
            "poly(x, 2)."
        )

    def _refuse_next(self) -> NoReturn:
        token = self._tokens.next
        if token.kind == "end":
            raise InputError("The formula ends where a column should follow.")
        raise InputError(
            f'Cannot read the formula at "{token.text}", character {token.start + 1:,}. Join '
            "terms with +, and put a name with spaces or signs in `backticks`."
        )
