"""The ways in which people write that a value is missing."""

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")

# In a category the case matters: "Na" is sodium and "Nan" is a name.
CATEGORY_GAPS = frozenset(
    ("", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", *_SPREADSHEET_ERRORS)
)

# Among numbers and dates, in any case. "None" and "-" are real levels elsewhere.
VALUE_GAPS = frozenset(
    {gap.lower() for gap in CATEGORY_GAPS}
    | {"none", "missing", "n.a.", "nat", "-nan", "-", "--", "–", "—", ".", ".."}
)


def value_gaps(na: tuple[str, ...]) -> frozenset[str]:
    """The lower-case spellings of a missing number or date, with the user's own."""
    return VALUE_GAPS.union(text.strip().lower() for text in na)


def gap_numbers(na: tuple[str, ...]) -> list[float]:
    """The user's spellings that are numbers, so that -200 also stands for -200.0."""
    return [number for text in na if (number := as_number(text)) is not None]


def as_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if number == number and "_" not in text else None
