"""One grid of cells as text, Markdown, LaTeX or CSV. In each, a name stays text."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len

from leastwise.errors import printable
from leastwise.tables.output import csv_text
from leastwise.wording import number

STARRED = (0.001, 0.01, 0.05)
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "²": "$^2$", "×": r"$\times$",
    # After the end of a row, a bracket or a star would be read as part of that.
    "[": "{[}", "]": "{]}", "*": "{*}",
}  # fmt: skip


class Cell(NamedTuple):
    value: float | int | str | None
    p: float | None = None

    @property
    def stars(self) -> str:
        return "" if self.p is None else "*" * sum(self.p < level for level in STARRED)


class Line(NamedTuple):
    label: str
    cells: list[Cell]
    is_error: bool = False  # of the line before


class Grid(NamedTuple):
    headings: list[str]
    blocks: list[list[Line]]
    notes: list[str]


def _figure(value: float | int) -> str:
    return f"{value:,}" if isinstance(value, int) else number(value)


def _rows(
    block: Sequence[Line], escaped: Callable[[str], str], figure: Callable[[str, str], str]
) -> Iterator[list[str]]:
    """`figure` writes a number with its stars."""
    for line in block:
        row = ["" if line.is_error else escaped(line.label)]
        for cell in line.cells:
            if (value := cell.value) is None or isinstance(value, str):
                row.append(escaped(value or ""))
            else:
                text = figure(_figure(value), cell.stars)
                row.append(f"({text})" if line.is_error else text)
        yield row


def _one_line(text: str) -> str:
    return " ".join(printable(text).splitlines())


def as_text(grid: Grid) -> str:
    blocks = [[["", *map(_one_line, grid.headings)]]]
    blocks += [list(_rows(block, _one_line, str.__add__)) for block in grid.blocks]

    def hung(cell: str) -> str:
        """So that the digits line up, with stars and brackets beyond them."""
        return cell + " " * max(3 - len(cell) + len(cell.rstrip("*)")), 0)

    blocks = [[[row[0], *map(hung, row[1:])] for row in block] for block in blocks]
    columns = zip(*(row for block in blocks for row in block), strict=True)
    first, *rest = (max(map(cell_len, column)) for column in columns)

    def line(row: list[str]) -> str:
        cells = (
            " " * (2 + width - cell_len(cell)) + cell
            for cell, width in zip(row[1:], rest, strict=True)
        )
        return (row[0] + " " * (first - cell_len(row[0])) + "".join(cells)).rstrip()

    rule = "\n" + "-" * (first + sum(rest) + 2 * len(rest)) + "\n"
    return "\n".join(
        [rule.join("\n".join(map(line, block)) for block in blocks), *map(_one_line, grid.notes)]
    )


def as_markdown(grid: Grid) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$!#^]", r"\\\g<0>", _one_line(text))

    rows = [["", *map(escaped, grid.headings)], ["---", *["---:"] * len(grid.headings)]]
    for block in grid.blocks:
        rows += _rows(block, escaped, lambda text, stars: text + escaped(stars))
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([table, *map(escaped, grid.notes)])


def as_latex(grid: Grid) -> str:
    def escaped(text: str) -> str:
        return "".join(_LATEX.get(sign, sign) for sign in _one_line(text))

    def figure(text: str, stars: str) -> str:
        text = re.sub(r"e\+?(-?)0*(\d+)", r"{\\times}10^{\1\2}{}", text.replace(",", "{,}"))
        return f"${text}^{{{stars}}}$" if stars else f"${text}$"

    blocks = [[["", *map(escaped, grid.headings)]]]
    blocks += [list(_rows(block, escaped, figure)) for block in grid.blocks]
    lines = [rf"\begin{{tabular}}{{l{'c' * len(grid.headings)}}}", r"\hline"]
    for block in blocks:
        lines += [*(" & ".join(row) + r" \\" for row in block), r"\hline"]
    notes = (rf"\par{{\footnotesize {escaped(note)}}}" for note in grid.notes)
    return "\n".join([*lines, r"\end{tabular}", *notes])


def as_csv(grid: Grid) -> str:
    """A row for each cell, with every digit."""
    cells = [
        (heading, line, cell)
        for block in grid.blocks
        for line in block
        for heading, cell in zip(grid.headings, line.cells, strict=True)
        if cell.value is not None
    ]
    values = [cell.value for _, _, cell in cells]
    return csv_text(
        {
            "model": np.array([heading for heading, _, _ in cells], dtype=str),
            "name": np.array([line.label for _, line, _ in cells], dtype=str),
            "kind": np.array(
                ["se" if line.is_error else "value" for _, line, _ in cells], dtype=str
            ),
            "number": np.array(
                [np.nan if isinstance(each, str) else each for each in values], dtype=np.float64
            ),
            "p": np.array([cell.p for _, _, cell in cells], dtype=np.float64),
            "text": np.array([each if isinstance(each, str) else "" for each in values], dtype=str),
        }
    ).rstrip("\r\n")


FORMATS = {"text": as_text, "markdown": as_markdown, "latex": as_latex, "csv": as_csv}
