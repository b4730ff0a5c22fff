"""The requests that the page can make."""

import shutil
import warnings
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from leastwise.errors import InputError, PredictionWarning
from leastwise.options import OPTIONS, READING
from leastwise.present.pages import STATIC, render
from leastwise.present.report import report_html
from leastwise.present.workbench import views
from leastwise.present.workbench.desk import Desk, page_options
from leastwise.present.workbench.guard import PAGE_HEADERS, Guard
from leastwise.present.workbench.trial import predict_row
from leastwise.present.workbench.worker import Stopped, Worker

UPLOAD_BYTES = 2_000_000_000
_JSON_BYTES = 16_000_000

Body = dict[str, Any]


def _table(desk: Desk, body: Body) -> Response:
    return JSONResponse(desk.describe(body["options"]))


def _fit(desk: Desk, body: Body) -> Response:
    options = page_options(body["options"])
    return JSONResponse(views.result_view(desk.fit(options), desk.search_behind(options)))


def _preview(desk: Desk, body: Body) -> Response:
    options = page_options(body["options"])
    return JSONResponse(views.preview(desk.session, options, desk.search_behind(options)))


def _predict(desk: Desk, body: Body) -> Response:
    return JSONResponse(predict_row(desk.fit(page_options(body["options"])).model, body["row"]))


def _model(desk: Desk, body: Body) -> Response:
    model = desk.fit(page_options(body["options"])).model
    return Response(model.to_json(), media_type="application/json")


def _report(desk: Desk, body: Body) -> Response:
    return HTMLResponse(report_html(desk.fit(page_options(body["options"]))))


def _predictions(desk: Desk, body: Body) -> Response:
    outcome, path = desk.fit(page_options(body["options"])), desk.scratch_path(".csv")
    reading = {name: getattr(outcome.given, name) for name in READING}
    # These are the rows that were fitted, whose gaps the findings have already told of.
    with warnings.catch_warnings(action="ignore", category=PredictionWarning):
        outcome.model.write_predictions(desk.session.data, path, [outcome.target], **reading)
    return FileResponse(path, background=BackgroundTask(shutil.rmtree, path.parent))


async def _json_body(request: Request) -> Body:
    try:
        body = {"table": None, "options": {}, "row": {}} | await request.json()
    except (ValueError, TypeError) as error:
        raise InputError("The request must be a JSON object.") from error
    if not all(isinstance(body[key], dict) for key in ("options", "row")):
        raise InputError('The request\'s "options" and "row" must be JSON objects.')
    return dict(body)


def make_app(desk: Desk, worker: Worker, token: str) -> Starlette:
    def job(name: str, work: Callable[[Desk, Body], Response], latest_only: bool = False) -> Route:
        async def endpoint(request: Request) -> Response:
            body = await _json_body(request)

            def checked() -> Response:
                desk.check_table(body["table"])
                return work(desk, body)

            return await worker.run(checked, latest_only=latest_only)

        return Route(f"/{name}", endpoint, methods=["POST"], max_body_size=_JSON_BYTES)

    async def page(_: Request) -> Response:
        html = render("workbench.html", options=OPTIONS, desk=desk, upload_bytes=UPLOAD_BYTES)
        return HTMLResponse(html, headers=PAGE_HEADERS)

    async def opened(data: Any, name: str = "") -> Response:
        def switch() -> Response:
            desk.open(data, name)
            return JSONResponse({"id": desk.table_id, "name": desk.name})

        return await worker.run(switch, latest_only=True)

    async def example(_: Request) -> Response:
        return await opened("example:abalone")

    async def upload(request: Request) -> Response:
        path = desk.scratch_path()
        try:
            with path.open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
            # The name is only ever shown: the format is found from the content.
            return await opened(path, request.query_params.get("name") or "table")
        except BaseException:
            shutil.rmtree(path.parent)
            raise

    async def progress(_: Request) -> Response:
        return JSONResponse(worker.progress)

    async def cancel(_: Request) -> Response:
        worker.cancel()
        return JSONResponse(None)

    def refusal(status: int, message: str = "") -> Callable[[Request, Exception], Response]:
        def respond(_: Request, error: Exception) -> Response:
            remedy = error.remedy if isinstance(error, InputError) else {}
            return JSONResponse(
                {"error": message or desk.renamed(str(error)), "remedy": remedy}, status
            )

        return respond

    plotly = str(files("plotly") / "package_data" / "plotly.min.js")
    routes = [
        Route("/", page),
        Route("/plotly.js", lambda _: FileResponse(plotly)),
        Mount("/static", StaticFiles(directory=STATIC)),
        Route("/example", example, methods=["POST"]),
        Route("/upload", upload, methods=["POST"], max_body_size=UPLOAD_BYTES),
        Route("/progress", progress, methods=["POST"]),
        Route("/cancel", cancel, methods=["POST"]),
        job("table", _table, latest_only=True),
        job("fit", _fit, latest_only=True),
        job("preview", _preview, latest_only=True),
        job("predict", _predict),
        job("model", _model),
        job("report", _report),
        job("predictions", _predictions),
    ]
    return Starlette(
        routes=[Mount(f"/{token}", routes=routes)],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"]),
            Middleware(Guard, token=token),
        ],
        exception_handlers={
            InputError: refusal(400),
            ClientDisconnect: refusal(400, "The upload was cut short."),
            Stopped: refusal(409, "Stopped before it finished."),
            MemoryError: refusal(507, "Out of memory. Use fewer columns, levels or folds."),
            Exception: refusal(500, "Something went wrong. The terminal has the details."),
        },
    )
