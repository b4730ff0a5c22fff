"""A table that the workbench has been given: how it reads, and its latest fits."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from leastwise import fitting
from leastwise.finding import Finding
from leastwise.fitting import Outcome, Session
from leastwise.options import Options, make_read_settings
from leastwise.present.charts.search import was_searched
from leastwise.tables import Survey, file_stamps, survey_table

_STRENGTH_OPTIONS = ("strength", "grid", "select")
# A fit holds its table, so fewer are kept of a large one.
_MOST_FITS, _MOST_CELLS = 20, 100_000_000


class TableFile:
    """Only the worker's thread may use it."""

    def __init__(self, data: str | Path, name: str) -> None:
        """A `Path` is an upload, which is only ever shown under `name`."""
        self.id, self.name, self.data = secrets.token_hex(8), name, str(data)
        self.upload = data if isinstance(data, Path) else None
        self.edition = 0  # how often its contents have changed on disk
        self._stamps = file_stamps(self.data)
        self._forget()

    def _forget(self) -> None:
        self.session = Session(self.data)
        self._surveyed: tuple[dict[str, Any], Survey] | None = None
        self._fits: list[Outcome] = []  # the latest last

    def notice_changes(self) -> None:
        if (stamps := file_stamps(self.data)) != self._stamps:
            self._stamps = stamps
            self.edition += 1
            self._forget()

    def survey(self, reading: Mapping[str, Any]) -> Survey:
        # With no sheet named, the likeliest is read; naming that one changes nothing.
        if self._surveyed:
            known, survey = self._surveyed
            if reading in (known, {"sheet": survey.reading.get("sheet")} | known):
                return survey
        survey = survey_table(self.data, make_read_settings(**reading))
        self._surveyed = dict(reading), survey
        return survey

    def fit(self, options: Options) -> Outcome:
        """Asking again costs nothing, which downloads and the list of fits rely on."""
        given = options.given()
        outcome = next((each for each in self._fits if each.given.given() == given), None)
        if outcome is None:
            outcome = fitting.fit(self.session, options)
            outcome = replace(outcome, source=self.name, findings=self.renamed(outcome.findings))
        # The search is needed for as long as λ is moved by hand.
        latest = [*filter(None, [self.search_behind(options)]), outcome]
        room = _MOST_CELLS // (outcome.rows["read"] * len(outcome.columns))
        fits = [*(each for each in self._fits if each not in latest), *latest]
        self._fits = fits[-min(max(room, 2), _MOST_FITS) :]
        return outcome

    def search_behind(self, options: Options) -> Outcome | None:
        """The last search whose options differ from these only by their fixing λ."""
        if len(options.strength or ()) != 1:
            return None
        wanted = _without_strength(options)
        searches = filter(was_searched, reversed(self._fits))
        return next((each for each in searches if _without_strength(each.given) == wanted), None)

    def renamed(self, findings: list[Finding]) -> list[Finding]:
        return [replace(each, claim=self.with_own_name(each.claim)) for each in findings]

    def with_own_name(self, message: str) -> str:
        """With the user's name for an upload in place of its temporary path."""
        return message.replace(self.data, self.name) if self.upload else message


def _without_strength(options: Options) -> dict[str, Any]:
    return {name: each for name, each in options.given().items() if name not in _STRENGTH_OPTIONS}
