"""Reading an expression. The signs are R's and Python's: ^ or **, and or &, in or %in%."""

import math
from collections.abc import Callable
from typing import NoReturn

from leastwise.errors import InputError, joined
from leastwise.terms.expression import (
    BINDINGS,
    COMPARISONS,
    DEEPEST,
    FUNCTIONS,
    Node,
    column,
    number,
    too_deep,
)
from leastwise.terms.foreign_spellings import our_spelling
from leastwise.terms.formula_tokens import Token, Tokens

_SIGNS = {"**": "^", "&": "and", "&&": "and", "|": "or", "||": "or", "%in%": "in", "%%": "%"}
_TRUTHS = {"TRUE": 1, "True": 1, "FALSE": 0, "False": 0}
_SYNONYMS = {"is.na": "missing"}
_FORMULA_FUNCTIONS = ("factor", "poly", "spline", "offset")


def parse_condition(text: str, exact_name: Callable[[str], str] = str) -> Node:
    tokens = Tokens(text, "--where")
    tree = ExpressionParser(tokens, exact_name).expression()
    if tokens.next.kind != "end":
        refuse_token(tokens)
    if not tree.columns:
        raise InputError(
            "--where names no column. Put a name in `backticks`, and text in 'quotes'."
        )
    return tree


def refuse_token(tokens: Tokens) -> NoReturn:
    token = tokens.next
    if token.kind == "end":
        raise InputError(f"{tokens.what.capitalize()} ends where a column should follow.")
    usual = "Join terms with +, and put" if tokens.what == "the formula" else "Put"
    hint = our_spelling(token.text) or f"{usual} a name with spaces or signs in `backticks`."
    raise InputError(
        f'Cannot read {tokens.what} at "{token.text}", character {token.start + 1:,}. {hint}'
    )


def refuse_call(tokens: Tokens, function: Token, hint: str = "") -> NoReturn:
    known = f"Its functions are {joined([*FUNCTIONS, *_FORMULA_FUNCTIONS], 30)}, each of one value."
    raise InputError(
        f'{tokens.what.capitalize()} cannot hold "{tokens.call_at(function)}". '
        + (hint or our_spelling(f"{function.text}()") or known)
    )


class ExpressionParser:
    """By precedence climbing. `exact_name` gives the table's own spelling of a column's name."""

    def __init__(self, tokens: Tokens, exact_name: Callable[[str], str]) -> None:
        self._tokens, self._exact_name = tokens, exact_name
        self._depths: dict[int, tuple[Node, int]] = {}
        self._open = 0

    def expression(self, least: int = 1) -> Node:
        """As far as its signs bind at `least` so tightly."""
        self._open += 1
        if self._open > DEEPEST:
            raise too_deep()
        tree, compares = self._prefixed(), False
        while (sign := self._infix()) and BINDINGS[sign] >= least:
            if compares and sign in COMPARISONS:
                raise InputError("Comparisons cannot be chained. Write a < x and x < b.")
            is_negated = self._tokens.pop().text == "not"
            if is_negated:
                self._tokens.pop()
            others = (
                self._listed()
                if sign == "in"
                else [self.expression(BINDINGS[sign] + (sign != "^"))]
            )
            tree, compares = self._node(sign, tree, *others), sign in COMPARISONS
            tree = self._node("not", tree) if is_negated else tree
        self._open -= 1
        return tree

    def argument(self) -> Node:
        """Of a function, where a name may stand in any kind of quotes."""
        tree = self.expression()
        return column(self._exact_name(tree.value)) if tree.kind == "text" else tree

    def name(self) -> str:
        """Words with only spaces between them are one name, as a summary prints it."""
        tokens = self._tokens
        if tokens.next.text == "Q" and tokens.following.is_sign("("):
            function, _, quoted = tokens.pop(), tokens.pop(), tokens.pop()
            if not (quoted.is_quoted and tokens.take(")")):
                refuse_call(tokens, function)
            return self._exact_name(quoted.text)
        if tokens.next.kind != "name" and not tokens.next.is_quoted:
            refuse_token(tokens)
        first = last = tokens.pop()
        while first.kind == "name" and tokens.next.kind in ("name", "number") and not self._infix():
            last = tokens.pop()
        return self._exact_name(first.text if first is last else tokens.text_from(first))

    def _node(self, kind: str, *operands: Node) -> Node:
        depth = 1 + max(self._depths.get(id(each), (each, 0))[1] for each in operands)
        if depth > DEEPEST:
            raise too_deep()
        node = Node(kind, operands)
        self._depths[id(node)] = node, depth
        return node

    def _infix(self) -> str | None:
        token = self._tokens.next
        if token.kind == "name":
            is_not_in = token.text == "not" and self._tokens.following.text == "in"
            return "in" if is_not_in else token.text if token.text in ("and", "or", "in") else None
        sign = _SIGNS.get(token.text, token.text)
        return sign if token.kind == "sign" and sign in BINDINGS else None

    def _prefixed(self) -> Node:
        tokens = self._tokens
        if tokens.next.is_sign("!") or tokens.next[:2] == ("name", "not"):
            tokens.pop()
            return self._node("not", self.expression(BINDINGS["not"]))
        if sign := tokens.take("-", "+"):
            operand = self.expression(BINDINGS["negative"])
            return self._node("negative", operand) if sign == "-" else operand
        return self.atom()

    def atom(self) -> Node:
        tokens, token = self._tokens, self._tokens.next
        if tokens.take("("):
            tree = self.expression()
            if not tokens.take(")"):
                refuse_token(tokens)
            return tree
        if token.kind == "number":
            if not math.isfinite(value := float(tokens.pop().text)):
                raise InputError(f"The number {token.text[:40]} is too large.")
            return number(value)
        if token.kind == "text":
            return Node("text", value=tokens.pop().text)
        if token.kind == "name" and token.text in _TRUTHS:
            return number(_TRUTHS[tokens.pop().text])
        if token.kind != "name" or token.text == "Q" or not tokens.following.is_sign("("):
            return column(self.name())
        function = token.text.removeprefix("np.")
        if (function := _SYNONYMS.get(function, function)) not in FUNCTIONS:
            is_misplaced = function in (*_FORMULA_FUNCTIONS, "C")
            refuse_call(tokens, token, f"{function}() can only be a whole term." * is_misplaced)
        tokens.pop()
        tokens.pop()
        tree = self._node(function, self.argument())
        if not tokens.take(")"):
            refuse_call(tokens, token, "It takes one value." * tokens.next.is_sign(","))
        return tree

    def _listed(self) -> list[Node]:
        tokens = self._tokens
        if tokens.next[:2] == ("name", "c") and tokens.following.is_sign("("):
            tokens.pop()
        if not (opening := tokens.take("(", "[")):
            refuse_token(tokens)
        items = [self.expression()]
        while tokens.take(","):
            items.append(self.expression())
        if not tokens.take(")" if opening == "(" else "]"):
            refuse_token(tokens)
        return items
