"""Keeping other sites and other users of the machine out."""

import secrets

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
        "img-src data: blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """Refuses a request from another origin, or one whose path does not start with the token.

    The token is not a cookie, because a browser would send that to every port of the host.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, app = Headers(scope=scope), self._app
        own = f"http://{headers['host']}"
        token = scope["path"].removeprefix("/").partition("/")[0]
        if headers.get("origin", own) != own:
            app = PlainTextResponse("Requests from other sites are refused.", 403)
        elif not secrets.compare_digest(token.encode(), self._token):
            app = PlainTextResponse("Open the whole address that leastwise serve printed.", 403)
        await app(scope, receive, send)
