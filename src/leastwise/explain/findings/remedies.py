"""Changes of options that findings advise, worked out against the options that were given.

Each is empty where it cannot be had.
"""

from collections.abc import Sequence
from typing import Any

from leastwise import limits
from leastwise.explain.findings.evidence import Evidence
from leastwise.losses import SmoothLoss
from leastwise.options import unlike_flexible
from leastwise.remedy import Remedy
from leastwise.terms.calls import Call
from leastwise.terms.formula import Formula, parse_formula


def _formula(evidence: Evidence) -> Formula | None:
    text = evidence.given.formula
    return None if text is None else parse_formula(text)


def _folded(names: Sequence[str]) -> set[str]:
    return {name.strip().casefold() for name in names}


def _dropping(evidence: Evidence, *names: str) -> dict[str, Any]:
    return {name: None for name in names if getattr(evidence.given, name) is not None}


def _unsigned(evidence: Evidence, names: Sequence[str]) -> list[str]:
    """Without the columns whose direction is given, which must stay plain numbers."""
    signed = _folded([*(evidence.given.increasing or ()), *(evidence.given.decreasing or ())])
    return [name for name in names if not _folded([name]) & signed]


def as_gap(evidence: Evidence, column: str, text: str) -> Remedy:
    return {"na": [*(evidence.given.na or ()), f"{column}={text}"]}


def leaving_out(evidence: Evidence, names: Sequence[str]) -> Remedy:
    given, formula, gone = evidence.given, _formula(evidence), _folded(names)
    absorbed = evidence.column_names(evidence.dataset.schema.recipe.absorbed)
    rest = [each.name for each in evidence.encoding.inputs if each.name not in (*names, *absorbed)]
    if gone & _folded(absorbed):
        return {}
    ruled = [*(given.increasing or ()), *(given.decreasing or ())]
    if not rest or gone & _folded([*(given.reference or ()), *ruled, *(given.unpenalized or ())]):
        return {}
    if formula and gone & _folded(formula.names()):
        kept = [
            term
            for term in formula.terms
            if not gone & _folded([name for call in term for name in call.columns])
        ]
        if formula.has_dot or not kept:
            return {}
        remedy: dict[str, Any] = {"formula": formula.written(kept)}
    elif given.features:
        remedy = {"features": rest}
    else:
        remedy = {"exclude": [*(given.exclude or ()), *names]}
    if gone & _folded(given.categorical or ()):
        staying = [name for name in given.categorical or () if not _folded([name]) & gone]
        remedy["categorical"] = staying or None
    return remedy


def as_categories(evidence: Evidence, names: Sequence[str]) -> Remedy:
    names = _unsigned(evidence, names)
    if formula := _formula(evidence):
        inside = [
            name
            for term in formula.terms
            for call in term
            if not call.is_bare
            for name in call.columns
        ]
        names = [name for name in names if not _folded([name]) & _folded(inside)]
    return {"categorical": [*(evidence.given.categorical or ()), *names]} if names else {}


def with_ridge(evidence: Evidence) -> Remedy:
    if evidence.settings.penalty.shrinks or evidence.encoding.absorbed:
        return {}
    if evidence.dataset.schema.reference_class is not None:
        return {}
    searches = {"folds": None} if evidence.given.folds == 0 else {}
    return {
        "penalty": "l2",
        **searches,
        **_dropping(evidence, "errors", "cluster", "lags", "hypothesis"),
    }


def exact_solver(evidence: Evidence) -> Remedy:
    return {"solver": "auto", **_dropping(evidence, "learning_rate", "epochs", "cv_epochs")}


def flexible(evidence: Evidence) -> Remedy:
    """Not for a fit that is after p-values, or whose options ask for something else."""
    given, recipe = evidence.given, evidence.dataset.schema.recipe
    if given.flexible or not evidence.settings.penalty.shrinks or unlike_flexible(given):
        return {}
    is_plain = (
        not recipe.learns_from and recipe.intercept and not evidence.dataset.main.table.sparse
    )
    suits = isinstance(evidence.loss, SmoothLoss) and len(recipe.inputs) <= limits.FLEXIBLE_COLUMNS
    return {"flexible": True} if is_plain and suits else {}


def with_terms(evidence: Evidence, curves: Sequence[str], pair: Sequence[str]) -> Remedy:
    """With a spline of each of the `curves`, and the product of a `pair`."""
    given = evidence.given
    if given.flexible:
        return {}
    curves, pair = _unsigned(evidence, curves), pair if _unsigned(evidence, pair) == [*pair] else ()
    terms = [str(Call(name, "spline")) for name in curves]
    terms += [":".join(str(Call(name)) for name in pair)] if pair else []
    if given.formula is None and not isinstance(given.target, str):
        return (
            {"splines": True} if curves and not (given.increasing or given.decreasing) else {}
        )  # an array has no name to write
    if not terms or any("`" in name for name in (*curves, *pair, evidence.target)):
        return {}
    text, formula = given.formula or f"{Call(evidence.target)} ~ .", _formula(evidence)
    cut = text.rindex("|") if formula and formula.absorbed else len(text)
    return {"formula": f"{' + '.join([text[:cut].rstrip(), *terms])} {text[cut:]}".rstrip()}
