"""Serving the live page from a thread of its own."""

import ipaddress
import json
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from urllib.parse import quote, unquote

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from rotorwave.core.errors import InputError
from rotorwave.monitoring.settings import variable_of
from rotorwave.reports.live.board import Board

MIN_TOKEN_LENGTH = 12

_FILES = {
    "": ("index.html", "text/html"),
    "page.js": ("page.js", "text/javascript"),
    "waterfall.js": ("waterfall.js", "text/javascript"),
    "page.css": ("page.css", "text/css"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_COOKIE_AGE_S = 365 * 86_400
_MOST_CONNECTIONS = 200


@contextmanager
def serve(board: Board, *, host: str, port: int, token: str | None) -> Iterator[str]:
    """Yield the page's address, which never holds the token."""
    if token is not None and len(token) < MIN_TOKEN_LENGTH:
        raise InputError(f"The token is too short. Give at least {MIN_TOKEN_LENGTH} characters.")
    if token is None and not _is_loopback(host):
        raise InputError(
            f"On {host} others can reach the page, so it needs a token. Set {variable_of('token')} "
            "to a long random text, or leave out --host."
        )
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listening = socket.create_server(address[:2], family=family)
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InputError(
            f"The page cannot be served on {host}, port {port} ({reason}). "
            "Choose another --host or --port."
        ) from error
    port = listening.getsockname()[1]
    config = uvicorn.Config(
        _application(board, token, cookie=f"rotorwave-{port}"),
        # Its log of requests would hold the token.
        log_config=None,
        log_level="critical",
        access_log=False,
        lifespan="off",
        ws="none",
        server_header=False,
        limit_concurrency=_MOST_CONNECTIONS,
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listening],), name="page", daemon=True)
    thread.start()
    shown = socket.gethostname() if ipaddress.ip_address(address[0]).is_unspecified else host
    try:
        yield f"http://{f'[{shown}]' if ':' in shown else shown}:{port}/"
    finally:
        server.should_exit = True
        thread.join(2.0)
        listening.close()


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _application(board: Board, token: str | None, *, cookie: str) -> Starlette:
    folder = files("rotorwave.reports.live") / "static"

    def refusal(request: Request) -> Response | None:
        if token is None:
            # Another site can point its own name at this machine, and then read what it serves.
            if _is_loopback(request.url.hostname):
                return None
            return PlainTextResponse("Open this page as localhost, or give it a token.", 403)
        offered = (
            request.query_params.get("token", ""),
            request.headers.get("authorization", "").removeprefix("Bearer "),
            unquote(request.cookies.get(cookie, "")),
        )
        if any(secrets.compare_digest(text.encode(), token.encode()) for text in offered):
            return None
        headers = {"WWW-Authenticate": "Bearer"}
        return Response((folder / "token.html").read_bytes(), 401, headers, "text/html")

    def answer(request: Request) -> Response:
        name, query = request.path_params["name"], request.query_params
        viewer = query.get("viewer", "")[:32]
        if name == "news":
            since = query.get("since", "")[:18]
            news = board.news(int(since) if since.isdecimal() else 0, query.get("run", ""), viewer)
            return Response(json.dumps(news), media_type="application/json")
        if name == "leave":
            board.leave(viewer)
            return Response(status_code=204)
        if name not in _FILES:
            return PlainTextResponse("There is no such page.", 404)
        response = Response((folder / _FILES[name][0]).read_bytes(), media_type=_FILES[name][1])
        if token and not name:
            response.set_cookie(cookie, quote(token), _COOKIE_AGE_S, httponly=True, samesite="lax")
        return response

    async def handle(request: Request) -> Response:
        response = refusal(request) or answer(request)
        response.headers.update(_HEADERS)
        return response

    return Starlette(routes=[Route("/{name:path}", handle, methods=["GET", "POST"])])
