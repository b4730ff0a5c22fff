"""What each request about a table or a model does, on the worker's thread."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from starlette.background import BackgroundTask
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response

from leastwise.errors import InputError
from leastwise.exporting.rating import rating_columns
from leastwise.fitting import Outcome
from leastwise.model import PredictingModel
from leastwise.monitoring import check_up
from leastwise.options import READING
from leastwise.present.controls import names_reading_control, naming_controls
from leastwise.present.report import report_html
from leastwise.present.workbench import fit_views, model_views, table_views
from leastwise.present.workbench.desk import Desk, SavedModel, allowed, page_options
from leastwise.present.workbench.panes import message
from leastwise.present.workbench.predictions import write_predictions
from leastwise.present.workbench.table_file import TableFile
from leastwise.present.workbench.trial import predict_row
from leastwise.tables import csv_text
lazy from leastwise.exporting.statement import select_statement


class Body(msgspec.Struct):
    table: str | None = None
    options: dict[str, Any] = {}
    saved: str | None = None  # a saved model, to use in place of the table's fit
    rows: str | None = None  # the table to predict or score, if it is not that of the fit
    row: dict[str, str | float | None] = {}
    dialect: str = "duckdb"
    find: str = ""
    page: int = 0

    @property
    def reading(self) -> dict[str, Any]:
        return {name: each for name, each in allowed(self.options).items() if name in READING}


def take(desk: Desk, data: str | Path, name: str) -> Response:
    """Look at a file that has come in. A table displaces nothing until it is opened."""
    taken = desk.take(data, name)
    if isinstance(taken, SavedModel):
        return JSONResponse({"saved": model_views.saved_view(taken)})
    offer = {"id": taken.id, "name": name}
    try:
        columns = [column.name for column in taken.survey({}).columns]
    except InputError as error:
        text = taken.with_own_name(str(error))
        if not names_reading_control(text):
            desk.discard(taken)
            raise InputError(text) from None
        # As plain text, since the page's controls are still those of the open table.
        refusal = "".join(piece.text for piece in naming_controls(text))
        return JSONResponse({"offer": offer | {"refusal": refusal}})
    return JSONResponse({"offer": offer | {"columns": columns}})


def _resume(desk: Desk, _: Body) -> Response:
    table = desk.table and {"id": desk.table.id, "name": desk.table.name}
    saved = desk.saved and model_views.saved_view(desk.saved)
    return JSONResponse({"table": table, "saved": saved, "kept": desk.kept})


def _open(desk: Desk, body: Body) -> Response:
    desk.open(desk.table_with(body.rows))
    return JSONResponse(None)


def _close(desk: Desk, body: Body) -> Response:
    if body.saved:
        desk.saved = None
    else:
        desk.discard(desk.table_with(body.rows))
    return JSONResponse(None)


def _table(desk: Desk, body: Body) -> Response:
    table = desk.table_with(body.table)
    table.notice_changes()
    return JSONResponse(table_views.account(table, table.survey(body.reading)))


def _look(desk: Desk, body: Body) -> Response:
    table = desk.table_with(body.table)
    survey = table.survey(body.reading)
    return JSONResponse(table_views.look(table, survey, body.options, body.find, body.page))


def _fit(desk: Desk, body: Body) -> Response:
    table, options = desk.table_with(body.table), page_options(body.options)
    return JSONResponse(fit_views.result_view(table.fit(options), table.search_behind(options)))


def _preview(desk: Desk, body: Body) -> Response:
    table, options = desk.table_with(body.table), page_options(body.options)
    return JSONResponse(fit_views.preview(table.session, options, table.search_behind(options)))


def _outcome(desk: Desk, body: Body) -> Outcome:
    return desk.table_with(body.table).fit(page_options(body.options))


def _model(desk: Desk, body: Body) -> PredictingModel:
    return desk.saved_with(body.saved).model if body.saved else _outcome(desk, body).model


def _rows(desk: Desk, body: Body) -> tuple[TableFile, dict[str, Any]]:
    """With how to read them. Another file has a layout of its own."""
    if body.rows in (None, body.table):
        return desk.table_with(body.table), body.reading
    shared = {name: each for name, each in body.reading.items() if name == "unreadable"}
    return desk.table_with(body.rows), shared


def _predictions(desk: Desk, body: Body) -> Response:
    model, (rows, reading) = _model(desk, body), _rows(desk, body)
    path = desk.scratch_path(".csv")
    try:
        notes = write_predictions(model, rows.data, rows.survey(reading), reading, path)
    except BaseException:
        shutil.rmtree(path.parent)
        raise
    # Of the rows that were fitted, the findings have told already.
    text = rows.with_own_name(" ".join(notes)) if body.rows or body.saved else ""
    return FileResponse(
        path,
        headers={"X-Notes": json.dumps(text and message(text[:2000]))},
        background=BackgroundTask(shutil.rmtree, path.parent),
    )


def _score(desk: Desk, body: Body) -> Response:
    model, (rows, reading) = _model(desk, body), _rows(desk, body)
    checkup = check_up(model, rows.data, None, reading, ())
    return JSONResponse(model_views.checkup_view(checkup, rows))


def _sql(desk: Desk, body: Body) -> Response:
    return Response(select_statement(_model(desk, body), "data", body.dialect) + ";\n")


type Job = Callable[[Desk, Body], Response]

# A new one of these stops any other of them.
LATEST_ONLY: dict[str, Job] = {"table": _table, "fit": _fit, "preview": _preview}
IN_TURN: dict[str, Job] = {
    "resume": _resume,
    "open": _open,
    "close": _close,
    "look": _look,
    "predict": lambda desk, body: JSONResponse(predict_row(_model(desk, body), body.row)),
    "score": _score,
    "predictions.csv": _predictions,
    "model.json": lambda desk, body: Response(_model(desk, body).to_json()),
    "model.sql": _sql,
    "rating-table.csv": lambda desk, body: Response(
        csv_text(rating_columns(_model(desk, body).parameters))
    ),
    "report.html": lambda desk, body: HTMLResponse(report_html(_outcome(desk, body))),
    "result.json": lambda desk, body: Response(
        json.dumps(_outcome(desk, body).to_dict(), indent=2, allow_nan=False)
    ),
}
