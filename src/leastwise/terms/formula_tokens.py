"""Cutting a formula into names, numbers and signs."""

import re
from typing import NamedTuple

from leastwise.errors import InputError

_DEEPEST_BRACKETS = 50
_TOKEN = re.compile(
    r"""(?P<quoted>`[^`]*`|"[^"]*"|'[^']*')"""
    r"|(?P<number>(?:\d+\.?\d*|\.\d+)(?![\w.]))"
    # Past ASCII, anything but a space may be part of a name: accents and vowel signs are no \w.
    r"|(?P<name>\.*(?:\w|[^\s\x00-\x7f])(?:[\w.]|[^\s\x00-\x7f])*)"
    r"|(?P<sign>\*\*|%in%|\S)"
)


class Token(NamedTuple):
    kind: str  # quoted, number, name, sign or end
    text: str
    start: int

    def is_sign(self, *signs: str) -> bool:
        return self.kind == "sign" and self.text in signs


class Tokens:
    """A formula's tokens, whose brackets and quotes are known to close, read from the left."""

    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self._tokens = [
            Token(str(each.lastgroup), each[0][1:-1] if each["quoted"] else each[0], each.start())
            for each in _TOKEN.finditer(text)
        ]
        self._closing = _match_brackets(self._tokens)
        self._end = Token("end", "", len(text))

    def _token(self, at: int) -> Token:
        return self._tokens[at] if at < len(self._tokens) else self._end

    @property
    def next(self) -> Token:
        return self._token(self._at)

    @property
    def following(self) -> Token:
        return self._token(self._at + 1)

    def pop(self) -> Token:
        self._at += 1
        return self._token(self._at - 1)

    def take(self, *signs: str) -> str | None:
        """Move past the next token if it is one of `signs`."""
        return self.pop().text if self.next.is_sign(*signs) else None

    def count(self, sign: str) -> int:
        return sum(token.is_sign(sign) for token in self._tokens)

    def call_at(self, function: Token) -> str:
        """The text from a function's name to its closing bracket."""
        opening = self._text.index("(", function.start)
        return self._text[function.start : self._closing[opening] + 1][:200]


def _match_brackets(tokens: list[Token]) -> dict[int, int]:
    """Where each opening bracket closes."""
    closing: dict[int, int] = {}
    opened: list[int] = []
    for token in tokens:
        place = f"at character {token.start + 1:,} of the formula"
        if token.is_sign("`", '"', "'"):
            raise InputError(f"The quote {token.text} {place} is never closed.")
        if token.is_sign("("):
            opened.append(token.start)
            if len(opened) > _DEEPEST_BRACKETS:
                raise InputError(f"Brackets nest more than {_DEEPEST_BRACKETS} deep {place}.")
        elif token.is_sign(")"):
            if not opened:
                raise InputError(f'The bracket ")" {place} closes nothing. Remove it, or add "(".')
            closing[opened.pop()] = token.start
    if opened:
        raise InputError(
            f'The bracket "(" at character {opened[-1] + 1:,} of the formula is never closed. '
            'Add ")".'
        )
    return closing
