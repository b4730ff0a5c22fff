"""Reading a new table's column by the role and spelling that it had in training."""

from leastwise.errors import InputError
from leastwise.finding import Finding
from leastwise.tables.cells import Form
from leastwise.tables.conventions import Conventions, Fit, best_fit, fit_under
from leastwise.tables.gaps import Gaps
from leastwise.tables.profile import Profile
from leastwise.tables.roles import ONE_MARK, Decision, check_usable, has_other_mark, strays_note
from leastwise.tables.spellings import (
    CLOCKS,
    COMMA,
    CURRENCIES,
    DATE_ORDERS,
    DAY_FIRST,
    DECIMAL_MARKS,
    POINT,
    YEAR_FIRST,
)
from leastwise.tables.table import Column


def remember_gaps(column: Column, gaps: Gaps) -> Column:
    """Keep the user's spellings of missing with the column, so that new files share them."""
    if not any(gaps):
        return column
    texts = {kind: "\n".join(own) for kind, own in gaps._asdict().items() if own}
    return column._replace(spelling={**(column.spelling or {}), **texts})


def form_like(column: Column, given: Gaps, unreadable: str | None) -> Form:
    spelling = column.spelling or {}
    na, literal = (
        tuple(spelling[kind].split("\n")) if kind in spelling else () for kind in Gaps._fields
    )
    gaps = Gaps(given.na + na, given.literal + literal)
    if column.role == "category":
        return Form("levels", gaps=gaps.knowing(column.levels), any_level_count=True)
    return Form(
        "numbers",
        spelling.get("decimal") == COMMA,
        gaps,
        strays_are_gaps=(unreadable or spelling.get("unreadable")) == "gap",
        in_percent=spelling.get("unit") == "%",
    )


def replay(
    column: Column, profile: Profile, form: Form, conventions: Conventions, bare: bool
) -> Decision:
    """Check that the cells suit `column`, count its gaps and find how they are spelled now."""
    check_usable(column.name, profile)
    if column.role == "category":
        levels = profile.levels(form.gaps)
        gaps = levels[None] if levels else 0
        return Decision(column._replace(missing=profile.nulls + gaps))
    is_number = column.role == "number"
    # An array has no other way to hold a date than as days.
    if profile.dates if is_number else profile.numbers and not bare:
        raise InputError(
            f'Column "{column.name}" held {column.role}s in training, but here it holds '
            + ("dates. Give numbers." if is_number else "numbers. Write dates as 2024-12-31.")
        )
    if not profile.texts:
        doubts = _scale_doubts(column, profile, Decision(column))
        return Decision(column._replace(missing=profile.nulls), doubts)
    fit = best_fit(profile, DECIMAL_MARKS if is_number else DATE_ORDERS)
    if (column.spelling or {}).get("order") == YEAR_FIRST:
        fit = max(fit_under(profile, YEAR_FIRST), fit, key=lambda each: each.values)
    if fit.stray and not form.strays_are_gaps:
        remedy = "Correct that cell, or read such cells as gaps with --unreadable gap"
        is_marked = has_other_mark(fit, form)
        raise InputError(
            f'Column "{column.name}" held {column.role}s in training, but has {fit.stray}. '
            f"{ONE_MARK if is_marked else remedy}.",
            {} if is_marked else {"unreadable": "gap"},
        )
    if is_number:
        _check_unit(column, fit)
    if fit.ambiguous:
        fit = fit_under(profile, _settle(column, fit, conventions))
    missing, findings = profile.nulls + fit.gaps, []
    if fit.stray:
        missing += fit.stray.cells
        message = f'Column "{column.name}" {strays_note(fit.stray)}'
        findings.append(Finding("reading", (column.name,), message))
    # Training took a workbook's 12% for the 0.12 that the cell holds.
    as_fraction = fit.unit == (column.spelling or {}).get("shown") == "%"
    column = column._replace(missing=missing)
    decision = Decision(column, (), fit.spelling, fit.units, 100 if as_fraction else 1)
    doubts = () if fit.unit else _scale_doubts(column, profile, decision)
    return decision._replace(findings=(*findings, *doubts))


def _scale_doubts(column: Column, profile: Profile, decision: Decision) -> tuple[Finding, ...]:
    """Where only one side marks its percentages, the other's may be 100 times more or less."""
    spelling = column.spelling or {}
    in_percent, as_fraction = spelling.get("unit") == "%", spelling.get("shown") == "%"
    if (profile.shown_as == "%") == (in_percent or as_fraction):
        return ()
    largest = max(map(abs, decision.range_in(profile)))
    if profile.shown_as == "%":
        doubt = "plain numbers in training. Here it has percentages, so 12% means 0.12"
    elif in_percent and 0 < largest <= 1:
        doubt = (
            "percentages in training, with 12% as 12. Here it has no % sign, so 0.12 means 0.12%"
        )
    elif as_fraction and largest > 1:
        doubt = "percentages in training, with 12% as 0.12. Here they are plain, so 12 means 1200%"
    else:
        return ()
    message = f'Column "{column.name}" held {doubt}. If that is wrong, write it as it was then.'
    return (Finding("reading", (column.name,), message),)


def _check_unit(column: Column, fit: Fit) -> None:
    spelling = column.spelling or {}
    trained = spelling.get("unit") or spelling.get("shown", "")
    is_same = fit.unit == trained or (fit.unit in CLOCKS and trained in CLOCKS)
    if fit.unit and not is_same and (trained or fit.unit not in CURRENCIES):
        before = f'in "{trained}"' if trained else "plain numbers"
        raise InputError(
            f'Column "{column.name}" is in "{fit.unit}" here, but was {before} in training. '
            "Write it as it was then."
        )


def _settle(column: Column, fit: Fit, conventions: Conventions) -> str:
    """The spelling of cells that read both ways. It is never a guess."""
    assert fit.ambiguous is not None
    is_number, spelling = column.role == "number", column.spelling or {}
    if shown := conventions.shown(DECIMAL_MARKS if is_number else DATE_ORDERS):
        return shown
    trained = spelling.get("decimal" if is_number else "order")
    # Another separator means another program or country, whose habits are unknown.
    separators = {spelling.get("separator", ""), conventions.separator} - {""}
    if trained and len(separators) < 2:
        return trained
    is_plain = COMMA not in fit.ambiguous.text and conventions.separator != ";"
    if is_number and trained != COMMA and is_plain:
        return POINT
    if not is_number and trained in (None, DAY_FIRST) and POINT in fit.ambiguous.text[:3]:
        return DAY_FIRST
    remedy = "numbers as 1234.5 or 1.2345" if is_number else "dates as 2024-12-31"
    raise InputError(
        f'Column "{column.name}" has {fit.ambiguous}, which can be read in two ways, '
        f"and the training data does not say which. Write the {remedy}."
    )
