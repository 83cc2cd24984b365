"""Serving the live page from a thread of its own."""

import ipaddress
import json
import re
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from rotorwave.core.errors import InputError, RotorwaveError
from rotorwave.monitoring.settings import variable_of
from rotorwave.reports.live.desk import Desk

MIN_TOKEN_LENGTH = 12

_STATIC = files("rotorwave.reports.live") / "static"
_MEDIA_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css"}
_FILES = {path.name for path in _STATIC.iterdir()} - {"token.html"}
# What the page that asks for the token needs.
_PUBLIC = ("page.css", "token.js")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_COOKIE_AGE_S = 365 * 86_400
_MOST_CONNECTIONS, _MOST_BODY_BYTES = 200, 4096


@contextmanager
def serve(desk: Desk, *, host: str, port: int, token: str | None) -> Iterator[str]:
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
    site = _Site(desk, token, cookie=f"rotorwave-{port}")
    config = uvicorn.Config(
        Starlette(routes=[Route("/{name:path}", site.handle, methods=["GET", "POST"])]),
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
        desk.see_off()
        server.should_exit = True
        thread.join(2.0)
        listening.close()


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class _Site:
    def __init__(self, desk: Desk, token: str | None, *, cookie: str) -> None:
        self._desk, self._token, self._cookie = desk, token, cookie

    async def handle(self, request: Request) -> Response:
        try:
            response = await self._answer(request, request.path_params["name"])
        except RotorwaveError as error:
            response = PlainTextResponse(str(error), 400)
        response.headers.update(_HEADERS)
        return response

    async def _answer(self, request: Request, name: str) -> Response:
        query, posted = request.query_params, request.method == "POST"
        if self._token is None:
            # Another site can point its own name at this machine, and then read what it serves.
            if not _is_loopback(request.url.hostname):
                return PlainTextResponse("Open this page as localhost, or give it a token.", 403)
        elif posted and not name:
            typed = parse_qs((await _body(request)).decode(errors="replace")).get("token", [""])[0]
            right = self._is_token(typed)
            return self._admit(RedirectResponse("./", 303)) if right else _ask_token(wrong=True)
        elif name not in _PUBLIC and not self._has_token(request):
            return _ask_token(wrong="token" in query)
        if name == "news":
            since = int(_number(query.get("since"), 0))
            return _json(self._desk.news(since, query.get("run", ""), query.get("viewer", "")[:32]))
        if name == "leave":
            self._desk.leave(query.get("viewer", "")[:32])
            return Response(status_code=204)
        # These may wait for the disk, which must not hold up the other browsers.
        if name == "history":
            until_unix_s = _number(query.get("until"), float("inf"))
            return _json(await run_in_threadpool(self._desk.history, until_unix_s))
        if name == "incident":
            return _json(await run_in_threadpool(self._desk.details, query.get("id", "")))
        if name == "act":
            if not (posted and _is_from_the_page(request)):
                return PlainTextResponse("An action is posted as JSON, from this page.", 403)
            return _json({"message": await run_in_threadpool(self._desk.act, await _body(request))})
        if not name:
            return self._admit(_file("index.html"))
        return _file(name) if name in _FILES else PlainTextResponse("There is no such page.", 404)

    def _has_token(self, request: Request) -> bool:
        offered = (
            request.query_params.get("token", ""),
            request.headers.get("authorization", "").removeprefix("Bearer "),
            unquote(request.cookies.get(self._cookie, "")),
        )
        return any(map(self._is_token, offered))

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(), str(self._token).encode())

    def _admit(self, response: Response) -> Response:
        if self._token:
            value = quote(self._token)
            response.set_cookie(self._cookie, value, _COOKIE_AGE_S, httponly=True, samesite="lax")
        return response


def _is_from_the_page(request: Request) -> bool:
    """A browser lets no other site post JSON here without asking first, and is never told yes."""
    headers = request.headers
    is_json = headers.get("content-type", "").partition(";")[0].strip() == "application/json"
    if site := headers.get("sec-fetch-site"):
        return is_json and site == "same-origin"
    try:
        return is_json and (
            "origin" not in headers or urlsplit(headers["origin"]).netloc == headers.get("host")
        )
    except ValueError:
        return False


async def _body(request: Request) -> bytes:
    body = b""
    async for part in request.stream():
        if len(body := body + part) > _MOST_BODY_BYTES:
            raise InputError("The request is too large.")
    return body


def _number(text: str | None, default: float) -> float:
    return float(text) if text and re.fullmatch(r"\d{1,15}(\.\d+)?", text, re.ASCII) else default


def _json(value: Any) -> Response:
    return Response(json.dumps(value), media_type="application/json")


def _file(name: str) -> Response:
    media_type = _MEDIA_TYPES[name.rpartition(".")[2]]
    return Response((_STATIC / name).read_bytes(), media_type=media_type)


def _ask_token(*, wrong: bool) -> Response:
    page = (_STATIC / "token.html").read_text()
    page = page.replace(" hidden>", ">") if wrong else page
    return Response(page, 401, {"WWW-Authenticate": "Bearer"}, "text/html")
