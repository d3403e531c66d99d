"""What the app adds to Streamlit's web server: a visitor cookie, Plotly's script, and live frames."""

import gzip
import secrets
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib import resources
from typing import Any

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nmf_ui import engine
from nmf_ui.charts.figure import to_json
from nmf_ui.places import PACKAGE
from nmf_ui.registry import COOKIE, REGISTRY

SHELL = PACKAGE / "shell.py"


class VisitorCookie:
    """Gives each browser a secret. Together with the tab's id in the address, it finds a visitor's data."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("content-type", "").startswith("text/html"):
                    headers.append(
                        "set-cookie", f"{COOKIE}={secrets.token_urlsafe(24)}; Path=/; HttpOnly; SameSite=Lax"
                    )
                    headers["cache-control"] = "no-store"
            await send(message)

        is_new = scope["type"] == "http" and COOKIE not in Request(scope).cookies
        await self.app(scope, receive, send_with_cookie if is_new else send)


MIDDLEWARE = [Middleware(VisitorCookie)]


def prefix() -> str:
    return "/".join(["", *filter(None, st.get_option("server.baseUrlPath").split("/")), "nmf"])


@cache
def _plotly_script(zipped: bool) -> bytes:
    script = (resources.files("plotly") / "package_data" / "plotly.min.js").read_bytes()
    return gzip.compress(script, 1) if zipped else script


def _plotly(request: Request) -> Response:
    zipped = "gzip" in request.headers.get("accept-encoding", "")
    headers = {"cache-control": "max-age=86400"} | ({"content-encoding": "gzip"} if zipped else {})
    return Response(_plotly_script(zipped), media_type="text/javascript", headers=headers)


def _frame(request: Request) -> Response:
    """A live view's frame. Fetching it spares a rerun of the page, and a slow browser just asks less often."""
    visitor, at = (
        REGISTRY.by_token(request.headers.get("x-nmf-token", "")),
        request.query_params.get("at", ""),
    )
    feed = visitor and visitor.feeds.get(request.path_params["name"])
    if not feed:
        return Response(status_code=404)
    frame = feed(int(at) if at.isdecimal() and len(at) < 9 else None)
    frame["pause"] = max(frame.get("pause", 0), REGISTRY.frame_pause())
    return Response(to_json(frame), media_type="application/json", headers={"cache-control": "no-store"})


def routes() -> list[Route]:
    return [Route(f"{prefix()}/plotly.js", _plotly), Route(f"{prefix()}/frame/{{name}}", _frame)]


@asynccontextmanager
async def lifespan(_app: Any) -> AsyncIterator[None]:
    sys.setswitchinterval(0.001)  # a request hands the interpreter over many times, and waits this long at each
    engine.start()
    yield
    REGISTRY.stop_all()
