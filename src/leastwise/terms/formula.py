"""Formulas in the notation of R and statsmodels. They are parsed, and never run as code.

Whatever R would silently read as another model than the one meant, such as `a / b`, is refused.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from leastwise.errors import InputError
from leastwise.terms.calls import HIGHEST_POWER, Call, CallParser, level_call
from leastwise.terms.expression import COMPARISONS, Node, column, number
from leastwise.terms.expression_parser import refuse_token
from leastwise.terms.formula_tokens import Token, Tokens
from leastwise.terms.recipe import check_term_count

_HIGHEST_ORDER = 12
# Stands for the columns that are not named, until the table has been read.
OTHER_COLUMNS = "\0others"
# In a term's printed name these are no columns, unless the table has them.
PRINTED_WORDS = ("missing", "intercept")

Product = tuple[Call, ...]
# In the order written, and keyed so that a:b and b:a are one term.
_Terms = dict[frozenset[Call], Product]


class Formula(NamedTuple):
    target: Node
    terms: tuple[Product, ...]
    intercept: bool
    has_dot: bool
    removed: tuple[str, ...]  # the columns that stand after a minus
    nesting: tuple[Call, ...]  # the factors that stand before a slash
    offset: Node | None
    absorbed: tuple[str, ...]  # the columns after a bar

    def names(self, function: str | None = None) -> tuple[str, ...]:
        """The feature columns named, or those inside one function."""
        calls = (call for term in self.terms for call in term if call.name != OTHER_COLUMNS)
        wanted = (call for call in calls if function in (None, call.function))
        return tuple(dict.fromkeys(name for call in wanted for name in call.columns))

    def written(self, terms: Iterable[Product]) -> str:
        """With these terms in place of its own."""
        parts = [*map(_written, terms), *([f"offset({self.offset})"] if self.offset else [])]
        absorbed = " + ".join(str(Call(name)) for name in self.absorbed)
        right = (
            " + ".join(parts) + " - 1" * (not self.intercept) + f" | {absorbed}" * bool(absorbed)
        )
        return f"{self.target} ~ {right}"


def parse_formula(
    text: str,
    others: Sequence[str] = (OTHER_COLUMNS,),
    exact_name: Callable[[str], str] = str,
    is_column: Callable[[str], bool] = lambda name: name not in PRINTED_WORDS,
) -> Formula:
    """Parse `text`. Once the table is known, `others` are the columns that `.` stands for, and
    `exact_name` gives the table's own spelling of a name."""
    return _Parser(Tokens(text), others, exact_name, is_column).formula()


def _too_large() -> InputError:
    return InputError(
        f"The formula is too large: an interaction has at most {_HIGHEST_ORDER} columns. Write "
        "out the terms that you need."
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


def _compares(token: Token) -> bool:
    return token.is_sign(*COMPARISONS, "!", "&") or (
        token.kind == "name" and token.text in ("in", "and", "or", "not")
    )


class _Parser:
    """Recursive descent. From loosest to tightest: + and -, then * and /, %in%, : and ^."""

    def __init__(
        self,
        tokens: Tokens,
        others: Sequence[str],
        exact_name: Callable[[str], str],
        is_column: Callable[[str], bool],
    ) -> None:
        self._tokens, self._others = tokens, others
        self._exact_name, self._is_column = exact_name, is_column
        self._calls = CallParser(tokens, exact_name)
        self._intercept, self._has_dot = True, False
        self._removed: list[str] = []
        self._nesting: list[Call] = []

    def formula(self) -> Formula:
        tokens = self._tokens
        if tokens.count("~") != 1 or tokens.next.is_sign("~"):
            raise InputError('A formula has the form "target ~ a + b".')
        target = self._target()
        terms, offsets = list[Product](), list[Node]()
        for term in self._sum(is_removed=False).values():
            if all(call.function != "offset" for call in term):
                terms.append(term)
            elif len(term) == 1 and term[0].tree and not offsets:
                offsets.append(term[0].tree)
            else:
                raise InputError(
                    "A formula takes one offset(), on its own. Add several up inside it."
                )
        absorbed = self._absorbed() if tokens.take("|") else ()
        if tokens.next.kind != "end":
            refuse_token(tokens)
        return Formula(
            target=target,
            terms=tuple(sorted(terms, key=len)),
            intercept=self._intercept,
            has_dot=self._has_dot,
            removed=tuple(self._removed),
            nesting=tuple(self._nesting),
            offset=offsets[0] if offsets else None,
            absorbed=absorbed,
        )

    def _target(self) -> Node:
        target = self._calls.expressions.argument()
        if not self._tokens.take("~"):
            refuse_token(self._tokens)
        while target.kind == "I":
            [target] = target.operands
        if not target.columns:
            raise InputError(f"Left of ~, {target} names no column. Put a name in `backticks`.")
        # So that its predictions are in the column's own units.
        inner = target.operands[0] if target.kind == "log" else None
        if inner and inner.kind == "+" and number(1) in inner.operands:
            left, right = inner.operands
            return Node("log1p", (left if right == number(1) else right,))
        return target

    def _absorbed(self) -> tuple[str, ...]:
        calls = self._calls.calls()
        while self._tokens.take("+"):
            calls += self._calls.calls()
        names = [call.name for call in calls if call.function in ("value", "C")]
        if self._tokens.next.kind != "end" or len(names) < len(calls):
            raise InputError(
                "After | stand the columns to absorb, joined by +. Add anything computed, such as "
                "a pair of levels, to the table as a column. There are no instruments."
            )
        return tuple(dict.fromkeys(names))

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
        self._removed += [name for term in part.values() for call in term for name in call.columns]
        absent = [term for key, term in part.items() if terms.pop(key, None) is None]
        is_table_known = OTHER_COLUMNS not in self._others
        # A dot leaves out some columns of its own accord, and naming one of those does no harm.
        is_harmless = self._has_dot and all(
            len(term) == 1 and term[0].name not in self._others for term in absent
        )
        if absent and len(absent) == len(part) and is_table_known and not is_harmless:
            raise InputError(
                f'In a formula, minus removes a term, but "{_written(absent[0])}" is not among '
                "those before it. For a difference, write I(a - b)."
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
                raise InputError(
                    f'In a formula, "{_written(first)}{sign}{_written(second)}" would not raise to '
                    f"a power. Write I({twice[0]}^2)."
                )

    def _power(self, is_removed: bool) -> _Terms:
        is_dot, removals = self._tokens.next.is_sign("."), len(self._removed)
        base = self._atom(is_removed)
        sign = self._tokens.take("^", "**")
        if not sign:
            return base
        order = self._calls.whole_number(
            f"After {sign} stands a whole number, as in (a + b){sign}2. "
            f"For another, write I(a{sign}0.5)."
        )
        if len(base) == 1 and not is_dot and OTHER_COLUMNS not in (call.name for call in min(base)):
            [term] = base.values()
            if len(term) > 1 or len(self._removed) > removals or not term[0].is_bare:
                raise InputError(
                    f"In a formula, {sign} here would not raise to a power. Put the whole power "
                    f"inside I(), as in I(log(a){sign}2) or I((a - b){sign}2)."
                )
            if order > HIGHEST_POWER:
                raise InputError(f"A power must be 1 to {HIGHEST_POWER}, or inside I().")
            # R would silently drop the power. It is what poly() calls this term.
            return base if order == 1 else _keyed([(Call(term[0].name, "power", order),)])
        if order > _HIGHEST_ORDER:
            raise _too_large()
        terms = base
        for _ in range(order - 1):
            terms = _joined(terms, _crossed(terms, base))
        return terms

    def _atom(self, is_removed: bool) -> _Terms:
        tokens = self._tokens
        inside = tokens.in_brackets() if tokens.next.is_sign("(") else []
        if any(map(_compares, inside)):
            return _keyed([(Call.of(Node("()", (self._calls.expressions.atom(),))),)])
        if len(inside) == 1 and self._is_printed(inside[0], "intercept"):
            for _ in range(3):
                tokens.pop()
            self._intercept = not is_removed
            return {}
        if tokens.take("("):
            terms = self._sum(is_removed)
            if not tokens.take(")"):
                refuse_token(tokens)
            return terms
        if tokens.take("."):
            self._has_dot = True
            return _keyed((Call(name),) for name in self._others)
        if tokens.next.kind == "number":
            number = tokens.pop().text
            if number not in ("0", "1"):
                raise InputError(
                    f"A formula cannot hold the number {number}: only 1 and 0, for an intercept "
                    "and none. Put arithmetic inside I(), and a name that is a "
                    "number in `backticks`."
                )
            self._intercept = (number == "1") != is_removed
            return {}
        if tokens.next.is_quoted and (level := self._quoted_level(tokens.next.text)):
            tokens.pop()
            return _keyed([(level,)])
        calls = self._calls.calls()
        if (
            calls[0].is_bare
            and tokens.next.is_sign(":")
            and self._is_printed(tokens.following, "missing")
        ):
            tokens.pop()
            tokens.pop()
            name = calls[0].name
            calls = [Call.of(Node("missing", (column(name),)), label=f"{name}:missing")]
        return _keyed((call,) for call in calls)

    def _is_printed(self, token: Token, word: str) -> bool:
        return token[:2] == ("name", word) and not self._is_column(word)

    def _quoted_level(self, text: str) -> Call | None:
        """A level's name in backticks, as in `sex=F`."""
        name, equals, level = text.partition("=")
        if not equals or self._is_column(text):
            return None
        return level_call(column(self._exact_name(name)), level)
