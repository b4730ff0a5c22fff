"""Starting and stopping the server."""

import contextlib
import os
import secrets
import socket
import tempfile
import threading
import webbrowser
from pathlib import Path
from types import FrameType

import uvicorn

from leastwise.errors import InputError
from leastwise.present.controls import names_reading_control
from leastwise.present.workbench.desk import Desk
from leastwise.present.workbench.routes import make_app
from leastwise.present.workbench.table_file import TableFile
from leastwise.present.workbench.worker import Worker

_LOOPBACK = "127.0.0.1"


class _Server(uvicorn.Server):
    worker: Worker

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # Uvicorn waits for open requests, and one of them may be a long fit.
        self.worker.cancel()
        super().handle_exit(sig, frame)


def serve(data: str | None, port: int, open_browser: bool) -> None:
    """Run until interrupted. Port 0 is any free port."""
    with (
        _listen(port) as listener,
        tempfile.TemporaryDirectory(prefix="leastwise-") as uploads,
        contextlib.closing(Worker()) as worker,
    ):
        desk, token = Desk(Path(uploads)), secrets.token_urlsafe(24)
        if data == "-":
            raise InputError("The workbench reads its table more than once, so it needs a file.")
        if data is not None and isinstance(table := desk.take(data, data), TableFile):
            _check_readable(table)
            desk.open(table)
        app = make_app(desk, worker, token)
        server = _Server(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none"))
        server.worker = worker
        url = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/{token}/"
        with contextlib.suppress(KeyboardInterrupt):
            print(f"The workbench is at {url}\nPress Ctrl-C to stop it.", flush=True)
            if open_browser:
                # A browser in the terminal would not return until it was closed.
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
            server.run([listener])


def _check_readable(table: TableFile) -> None:
    try:
        table.survey({})
    except InputError as error:
        # The page can ask how to read it, which this command cannot.
        if not names_reading_control(str(error)):
            raise


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65_535:
        raise InputError(f"--port must be from 0 to 65535; it is {port}.")
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. "
            "Choose another --port, or leave it out."
        ) from error
    # Otherwise the body of a small reply waits 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
