"""One factor of a formula, as it was typed: a column, a function of one, or an expression."""

import re
from collections.abc import Callable
from typing import NamedTuple

from leastwise.errors import InputError
from leastwise.terms.expression import BINDINGS, Node, column, number, written_name
from leastwise.terms.expression_parser import ExpressionParser, refuse_call, refuse_token
from leastwise.terms.formula_tokens import Token, Tokens
from leastwise.terms.transform import TRANSFORMS

HIGHEST_POWER = 20
_AS_CATEGORY = ("C", "factor", "as.factor")


class Call(NamedTuple):
    """`poly(x, 3)` is Call("x", "poly", 3). An expression's name is that of its first column."""

    name: str
    function: str = "value"
    degree: int = 1
    tree: Node | None = None  # for the functions "expression", "levels" and "offset"
    label: str = ""  # of an expression's term, if that is not the tree as it is written

    @staticmethod
    def of(tree: Node, function: str = "expression", label: str = "") -> Call:
        if (
            function == "expression"
            and tree.kind in TRANSFORMS
            and tree.operands[0].kind == "column"
        ):
            return Call(tree.columns[0], tree.kind)
        if not tree.columns:
            raise InputError(f"In a formula, {tree} names no column. Put a name in `backticks`.")
        return Call(tree.columns[0], function, tree=tree, label=label)

    @property
    def is_bare(self) -> bool:
        return self.function == "value"

    @property
    def columns(self) -> tuple[str, ...]:
        return self.tree.columns if self.tree else (self.name,)

    def __str__(self) -> str:
        name = written_name(self.name)
        if self.tree:
            wrapper = {"levels": "factor", "offset": "offset"}.get(self.function)
            if wrapper or self.label:
                return f"{wrapper or 'I'}({self.tree})"
            return str(self.tree)
        spellings = {
            "value": name,
            "poly": f"poly({name}, {self.degree})",
            "power": f"{name}^{self.degree}",
            "bend": f"spline({name})[{self.degree}]",
        }
        return spellings.get(self.function, f"{self.function}({name})")


class CallParser:
    def __init__(self, tokens: Tokens, exact_name: Callable[[str], str]) -> None:
        self._tokens, self._exact_name = tokens, exact_name
        self.expressions = ExpressionParser(tokens, exact_name)

    def calls(self) -> list[Call]:
        """The next factor. The powers of an expression are several."""
        tokens, first = self._tokens, self._tokens.next
        is_call = first.kind == "name" and first.text != "Q" and tokens.following.is_sign("(")
        if not is_call or first.text not in (*_AS_CATEGORY, "poly", "spline", "offset"):
            tree = self.expressions.atom() if is_call else column(self.expressions.name())
            if tokens.take("="):
                return [self._level(tree)]
            return [Call.of(tree) if is_call else Call(tree.value)]
        tokens.pop()
        tokens.pop()
        tree = self.expressions.argument()
        degree = self._degree(first) if first.text == "poly" else 1
        if not tokens.take(")"):
            hint = "Name a reference level with --reference." if first.text in _AS_CATEGORY else ""
            refuse_call(tokens, first, hint)
        if first.text == "offset":
            return [Call.of(tree, "offset")]
        if tree.kind != "column":
            return self._of_expression(first, tree, degree)
        if first.text == "spline" and tokens.take("["):
            knot = self.whole_number("A spline's terms are numbered from 1, as in spline(x)[1].")
            if not tokens.take("]"):
                refuse_token(tokens)
            return [Call(tree.value, "bend", knot)]
        return [Call(tree.value, "C" if first.text in _AS_CATEGORY else first.text, degree)]

    def _of_expression(self, function: Token, tree: Node, degree: int) -> list[Call]:
        if function.text == "spline":
            refuse_call(
                self._tokens, function, "A spline takes one column, and bends it as it needs."
            )
        if function.text in _AS_CATEGORY:
            return [Call.of(Node("()", (tree,))) if tree.is_flag else Call.of(tree, "levels")]
        powers = (Node("^", (tree, number(power))) for power in range(2, degree + 1))
        return [Call.of(as_term(each)) for each in (tree, *powers)]

    def _degree(self, function: Token) -> int:
        tokens = self._tokens
        hint = "Write poly(x, 2), which gives the raw powers."
        if not tokens.take(",") or tokens.next.kind != "number":
            refuse_call(tokens, function, hint)
        complaint = f"The degree of poly must be 1 to {HIGHEST_POWER}."
        if (degree := self.whole_number(complaint)) > HIGHEST_POWER:
            raise InputError(complaint)
        if not tokens.next.is_sign(")"):
            refuse_call(tokens, function, hint)
        return degree

    def _level(self, subject: Node) -> Call:
        """As a summary prints it, as in Age=25-29. It runs on to a sign that joins terms."""
        tokens, first, depth = self._tokens, self._tokens.next, 0
        if first.kind == "end":
            refuse_token(tokens)
        while tokens.next is first or depth or not _ends_level(tokens.next, tokens.is_spaced):
            depth += tokens.next.is_sign("(") - tokens.next.is_sign(")")
            if tokens.pop().kind == "end":
                break
        typed = tokens.text_from(first)
        return level_call(
            subject, first.text if first.is_quoted and len(typed) == len(first.text) + 2 else typed
        )

    def whole_number(self, complaint: str) -> int:
        token = self._tokens.pop()
        if token.kind != "number" or not re.fullmatch(r"[1-9]\d{0,8}", token.text):
            raise InputError(complaint)
        return int(token.text)


def _ends_level(token: Token, is_spaced: bool) -> bool:
    return (
        token.kind == "end"
        or token.is_sign("+", "*", ":", "|", ")")
        or (is_spaced and token.is_sign("-"))
    )


def level_call(subject: Node, level: str) -> Call:
    """The indicator of one level."""
    name = subject.value if subject.kind == "column" else subject
    return Call.of(Node("==", (subject, Node("text", value=level))), label=f"{name}={level}")


def as_term(tree: Node) -> Node:
    """Inside I(), unless it is a function and so can stand alone."""
    return Node("I", (tree,)) if tree.kind in BINDINGS else tree
