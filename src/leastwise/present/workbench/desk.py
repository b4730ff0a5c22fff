"""What the workbench has open: one table, its session and its latest fits."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from leastwise import fitting
from leastwise.errors import InputError
from leastwise.fitting import Outcome, Session
from leastwise.options import OPTIONS, Options, make_options, make_read_settings
from leastwise.present.charts.search import was_searched
from leastwise.tables import inspect_table

# These would let a request name a file to read, a host to reach or a number of threads to start.
_WITHHELD = ("test", "scheduler", "threads")
_STRENGTH_OPTIONS = ("strength", "grid", "select")


class Desk:
    """Only the worker's thread may change it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._upload: Path | None = None
        self._account: tuple[dict[str, Any], dict[str, Any]] | None = None
        self._latest: Outcome | None = None
        self._searched: Outcome | None = None
        self.session = Session(None)
        self.name = ""
        # A request quotes this, so that a page never gets answers about a table it does not show.
        self.table_id: str | None = None

    def scratch_path(self, suffix: str = "") -> Path:
        folder = self._folder / secrets.token_hex(8)
        folder.mkdir()
        return folder / f"table{suffix}"

    def open(self, data: str | Path, name: str = "") -> None:
        """A `Path` is an upload, which is shown under `name` and deleted when it is replaced."""
        if self._upload:
            self._upload.unlink()
        self._upload = data if isinstance(data, Path) else None
        self._account = self._latest = self._searched = None
        self.session, self.name = Session(str(data)), name or str(data)
        self.table_id = secrets.token_hex(8)

    def check_table(self, table_id: Any) -> None:
        if self.table_id is None or table_id != self.table_id:
            raise InputError("This page's table is no longer open. Reload the page.")

    def renamed(self, message: str) -> str:
        """With the user's name for an upload in place of its temporary path."""
        return message.replace(str(self._upload), self.name) if self._upload else message

    def describe(self, reading: Mapping[str, Any]) -> dict[str, Any]:
        if self._account is None or self._account[0] != reading:
            found = inspect_table(self.session.data, make_read_settings(**_allowed(reading)))
            notes = [self.renamed(finding["message"]) for finding in found["findings"]]
            account = {"rows": found["rows"], "columns": found["columns"], "notes": notes}
            self._account = dict(reading), account
        return self._account[1]

    def fit(self, options: Options) -> Outcome:
        """Asking again with the same options costs nothing, which downloads rely on."""
        if self._latest is None or self._latest.given.given() != options.given():
            outcome = fitting.fit(self.session, options)
            findings = [replace(each, claim=self.renamed(each.claim)) for each in outcome.findings]
            self._latest = replace(outcome, source=self.name, findings=findings)
            if was_searched(outcome):
                self._searched = self._latest
            elif not self.search_behind(options):
                self._searched = None
        return self._latest

    def search_behind(self, options: Options) -> Outcome | None:
        """The last search, if `options` differ from its own only by fixing λ."""
        if self._searched and len(options.strength or ()) == 1:
            ours, theirs = (
                replace(each, **dict.fromkeys(_STRENGTH_OPTIONS)).given()  # type: ignore[arg-type]
                for each in (options, self._searched.given)
            )
            return self._searched if ours == theirs else None
        return None


def page_options(given: Mapping[str, Any]) -> Options:
    return make_options(**_allowed(given))


def _allowed(given: Mapping[str, Any]) -> Mapping[str, Any]:
    for name, value in given.items():
        if name in _WITHHELD:
            raise InputError(f'The workbench does not take "{name}". Use leastwise fit for that.')
        if name in OPTIONS and OPTIONS[name].kind == "column" and not isinstance(value, str):
            raise InputError(f'"{name}" must be the name of a column.')
    return given
