"""Cutting a formula or a condition into names, numbers and signs."""

import re
from typing import NamedTuple

from leastwise.errors import InputError

MOST_CHARACTERS = 100_000
_DEEPEST_BRACKETS = 50
_TOKEN = re.compile(
    r"""(?P<quoted>`[^`]*`)|(?P<text>"[^"]*"|'[^']*')"""
    r"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.]))"
    # Past ASCII, anything but a space may be part of a name: accents and vowel signs are no \w.
    r"|(?P<name>\.*(?:\w|[^\s\x00-\x7f])(?:[\w.]|[^\s\x00-\x7f])*)"
    r"|(?P<sign>\*\*|%in%|%%|&&|\|\||[<>=!]=|\S)"
)


class Token(NamedTuple):
    kind: str  # quoted (in backticks), text (in other quotes), number, name, sign or end
    text: str
    start: int

    @property
    def is_quoted(self) -> bool:
        return self.kind in ("quoted", "text")

    def is_sign(self, *signs: str) -> bool:
        return self.kind == "sign" and self.text in signs


class Tokens:
    """A formula's tokens, whose brackets and quotes are known to close, read from the left."""

    def __init__(self, text: str, what: str = "the formula") -> None:
        if len(text) > MOST_CHARACTERS:
            raise InputError(
                f"{what.capitalize()} is too large: at most {MOST_CHARACTERS:,} characters."
            )
        self._text, self._at, self.what = text, 0, what
        self._tokens = [
            Token(
                str(each.lastgroup),
                each[0][1:-1] if each.lastgroup in ("quoted", "text") else each[0],
                each.start(),
            )
            for each in _TOKEN.finditer(text)
        ]
        self._closing = _match_brackets(self._tokens, what)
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

    @property
    def is_spaced(self) -> bool:
        """Whether a space stands before the next token."""
        return self._text[self.next.start - 1 : self.next.start].isspace()

    def text_from(self, first: Token) -> str:
        """Up to the next token."""
        return self._text[first.start : self.next.start].strip()

    def in_brackets(self) -> list[Token]:
        """Those within the bracket that comes next, but not within another."""
        inside, end, skipped_to = [], self._closing[self.next.start], 0
        for at in range(self._at + 1, len(self._tokens)):
            if (token := self._tokens[at]).start >= end:
                break
            if token.start > skipped_to:
                inside.append(token)
                skipped_to = self._closing.get(token.start, 0)
        return inside

    def call_at(self, function: Token) -> str:
        """The text from a function's name to its closing bracket."""
        opening = self._text.index("(", function.start)
        return self._text[function.start : self._closing[opening] + 1][:200]


def _match_brackets(tokens: list[Token], what: str) -> dict[int, int]:
    """Where each opening bracket closes."""
    closing: dict[int, int] = {}
    opened: list[int] = []
    for token in tokens:
        place = f"at character {token.start + 1:,} of {what}"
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
            f'The bracket "(" at character {opened[-1] + 1:,} of {what} is never closed. Add ")".'
        )
    return closing
