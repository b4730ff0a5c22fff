"""What the workbench holds: the open table, other files that were dropped, and a saved model."""

import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from leastwise.errors import InputError
from leastwise.model import PredictingModel, storage
from leastwise.options import OPTIONS, Options, make_options
from leastwise.present.workbench.table_file import TableFile

# These would let a request name a file to read, a host to reach or a number of threads to start.
_WITHHELD = ("test", "scheduler", "threads")
_GONE = "This page's {} is no longer open. Reload the page."


class SavedModel(NamedTuple):
    id: str
    name: str
    model: PredictingModel


class Desk:
    """Only the worker's thread may change its files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Requests quote ids, so that a page never gets answers about a file that it does not show.
        self._tables: dict[str, TableFile] = {}
        self.table: TableFile | None = None
        self.saved: SavedModel | None = None
        # What the page has asked to be given back when it is loaded again.
        self.kept: dict[str, Any] = {}

    def scratch_path(self, suffix: str = "") -> Path:
        folder = self._folder / secrets.token_hex(8)
        folder.mkdir()
        return folder / f"table{suffix}"

    def take(self, data: str | Path, name: str) -> TableFile | SavedModel:
        """A model is opened at once, since it displaces no work. A table waits to be opened."""
        if not storage.is_model_file(data):
            table = TableFile(data, name)
            self._tables[table.id] = table
            return table
        try:
            self.saved = SavedModel(secrets.token_hex(8), name, PredictingModel(storage.read(data)))
        except InputError as error:
            raise InputError(str(error).replace(str(data), name)) from None
        if isinstance(data, Path):
            shutil.rmtree(data.parent)
        return self.saved

    def open(self, table: TableFile) -> None:
        if self.table and self.table is not table:
            self.discard(self.table)
        self.table, self.saved = table, None

    def discard(self, table: TableFile) -> None:
        del self._tables[table.id]
        if table is self.table:
            self.table = None
        if table.upload:
            shutil.rmtree(table.upload.parent)

    def table_with(self, identity: Any) -> TableFile:
        if not isinstance(identity, str) or identity not in self._tables:
            raise InputError(_GONE.format("table"))
        return self._tables[identity]

    def saved_with(self, identity: Any) -> SavedModel:
        if self.saved is None or self.saved.id != identity:
            raise InputError(_GONE.format("model"))
        return self.saved

    def with_own_names(self, message: str) -> str:
        for table in list(self._tables.values()):
            message = table.with_own_name(message)
        return message


def page_options(given: Mapping[str, Any]) -> Options:
    return make_options(**allowed(given))


def allowed(given: Mapping[str, Any]) -> Mapping[str, Any]:
    for name, value in given.items():
        if name in _WITHHELD:
            raise InputError(f'The workbench does not take "{name}". Use leastwise fit for that.')
        if name in OPTIONS and OPTIONS[name].kind == "column" and not isinstance(value, str):
            raise InputError(f'"{name}" must be the name of a column.')
    return given
