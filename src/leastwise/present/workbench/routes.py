"""The requests that the page can make."""

import shutil
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from leastwise.errors import InputError
from leastwise.options import OPTIONS, Options
from leastwise.present import controls
from leastwise.present.pages import STATIC, render
from leastwise.present.workbench import jobs
from leastwise.present.workbench.desk import Desk
from leastwise.present.workbench.guard import PAGE_HEADERS, Guard
from leastwise.present.workbench.panes import message
from leastwise.present.workbench.worker import Stopped, Worker

UPLOAD_BYTES = 2_000_000_000
_JSON_BYTES = 16_000_000


async def _decoded[T](request: Request, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(await request.body(), type=kind)
    except msgspec.DecodeError as error:
        raise InputError(f"The request cannot be read: {error}.") from None


def make_app(desk: Desk, worker: Worker, token: str) -> Starlette:
    def job(name: str, work: jobs.Job, latest_only: bool) -> Route:
        async def endpoint(request: Request) -> Response:
            body = await _decoded(request, jobs.Body)
            return await worker.run(lambda: work(desk, body), latest_only=latest_only)

        return Route(f"/{name}", endpoint, methods=["POST"], max_body_size=_JSON_BYTES)

    async def page(_: Request) -> Response:
        # A fit that the page left running would only keep it from resuming.
        worker.cancel()
        values: dict[str, Any] = {"options": OPTIONS, "defaults": Options(), "controls": controls}
        html = render("workbench.html", **values, upload_bytes=UPLOAD_BYTES)
        return HTMLResponse(html, headers=PAGE_HEADERS)

    async def example(_: Request) -> Response:
        name = "example:abalone"
        return await worker.run(lambda: jobs.take(desk, name, name), latest_only=False)

    async def upload(request: Request) -> Response:
        # The name is only ever shown: the format is found from the content.
        path, name = desk.scratch_path(), request.query_params.get("name") or "table"
        try:
            with path.open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
            return await worker.run(lambda: jobs.take(desk, path, name), latest_only=False)
        except BaseException:
            shutil.rmtree(path.parent, ignore_errors=True)
            raise

    async def keep(request: Request) -> Response:
        kept = await _decoded(request, dict[str, Any])
        # Requests can overtake each other.
        if isinstance(sent := kept.get("sent"), int | float) and sent >= desk.kept.get("sent", 0):
            desk.kept = kept
        return JSONResponse(None)

    async def progress(_: Request) -> Response:
        return JSONResponse(worker.progress)

    async def cancel(_: Request) -> Response:
        worker.cancel()
        return JSONResponse(None)

    def refusal(status: int, fixed: str = "") -> Callable[[Request, Exception], Response]:
        def respond(_: Request, error: Exception) -> Response:
            remedy = error.remedy if isinstance(error, InputError) else {}
            text = fixed or desk.with_own_names(str(error))
            return JSONResponse({"error": text, "html": message(text, remedy)}, status)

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
        Route("/keep", keep, methods=["POST"], max_body_size=_JSON_BYTES),
        *(job(name, work, latest_only=True) for name, work in jobs.LATEST_ONLY.items()),
        *(job(name, work, latest_only=False) for name, work in jobs.IN_TURN.items()),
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
