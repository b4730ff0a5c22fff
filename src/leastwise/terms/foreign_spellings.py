"""What R, Stata and statsmodels write, and what we write instead."""

import re

_OURS = {
    "relevel() Treatment() reorder()": "Write factor(x), and add --reference x=LEVEL.",
    "ns() bs() s() cr() cc() rcs() lo() te()": "Write spline(x), or use --flexible.",
    "cbind()": "Put the successes left of ~, and name their trials with --trials.",
    "i()": "Write factor(time) * treated, and name the base period with --reference time=LEVEL.",
    "ifelse() where() cond()": "Multiply by a comparison, as in I((x > 0) * x).",
    "pmax() pmin() max() min()": "Multiply by a comparison, as in I((x > 3) * (x - 3)).",
    "as.numeric() as.integer()": "Leave it out: a comparison is already 0 or 1.",
    "ordered() as.character()": "Write factor(x).",
    "cut()": "Write comparisons such as (x > 3), or factor(floor(x / 10)).",
    "ln()": "Write log(x).",
    "center() standardize()": "Write scale(x).",
    "interaction()": "Write a:b.",
    "inlist()": "Write x in (1, 2).",
    "inrange() between()": "Write x >= 1 and x <= 2.",
    "lag() l() d() diff() shift()": "Add the lag or the difference to the table as a column.",
    "Error() cluster() strata()": "Use --cluster for the errors, or | for fixed effects.",
    "#": "For Stata's a#b write a:b, and for a##b write a * b.",
    "=": "To compare, write ==.",
    "|": "Fixed effects stand last, as in y ~ x | firm + year. There are no random effects.",
    "== != < <= > >=": "Put a comparison in brackets, as in (x > 3).",
}
_BY_SPELLING = {each: ours for theirs, ours in _OURS.items() for each in theirs.split()}
_STATA_PREFIXES = {
    "i": "For Stata's i.x, write factor(x).",
    "ib": "For Stata's ib2.x, write factor(x), with --reference x=2.",
    "c": "For Stata's c.x, write x.",
    **dict.fromkeys("LlDdFf", _BY_SPELLING["lag()"]),
}


def our_spelling(theirs: str) -> str:
    """For a sign, a function with its empty brackets, or a name that is no column."""
    if prefixed := re.match(r"([A-Za-z]{1,2})\d*\.\w", theirs):
        return _BY_SPELLING.get(theirs) or _STATA_PREFIXES.get(prefixed[1], "")
    return _BY_SPELLING.get(theirs, "")
