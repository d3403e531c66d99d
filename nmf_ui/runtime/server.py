"""The routes that the app adds to Streamlit's web server, and what happens as it starts and stops."""

import gzip
import json
import socket
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib import resources
from typing import Any

import streamlit as st
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from nmf_ui import engine, places
from nmf_ui.charts.figure import to_json
from nmf_ui.runtime import internals, jobs, middleware
from nmf_ui.runtime.session import REGISTRY
from nmf_ui.state.visitor import Visitor

MIDDLEWARE = [Middleware(middleware.Page), Middleware(middleware.UploadGuard)]


@cache
def _plotly_script(zipped: bool) -> bytes:
    script = (resources.files("plotly") / "package_data" / "plotly.min.js").read_bytes()
    return gzip.compress(script, 1) if zipped else script


def _plotly(request: Request) -> Response:
    zipped = "gzip" in request.headers.get("accept-encoding", "")
    headers = {"cache-control": "max-age=86400"} | ({"content-encoding": "gzip"} if zipped else {})
    return Response(_plotly_script(zipped), media_type="text/javascript", headers=headers)


def _visitor(request: Request) -> Visitor | None:
    return REGISTRY.by_token(request.headers.get("x-nmf-token", ""))


def _json(value: Any) -> Response:
    return Response(to_json(value), media_type="application/json", headers={"cache-control": "no-store"})


def _frame(request: Request) -> Response:
    """A live view's frame, or null. Fetching it spares a rerun of the page, and a slow browser just asks less often."""
    visitor, at = _visitor(request), request.query_params.get("at", "")
    if not (feed := visitor and visitor.screen.feeds.get(request.path_params["name"])):
        return _json(None)
    frame = feed(int(at) if at.isdecimal() and len(at) < 9 else None)
    crowd_pause = min(max(66, 8 * jobs.active()), 230)  # a crowd gets fewer frames, so that controls stay quick
    return _json(frame | {"pause": max(frame.get("pause", 0), crowd_pause)})


def _click(request: Request) -> Response:
    """What linked charts show after a click, or null."""
    visitor = _visitor(request)
    if not (answer := visitor and visitor.screen.answers.get(request.path_params["name"])):
        return _json(None)
    try:
        return _json(answer(dict(json.loads(request.query_params["event"]))))
    except KeyError, TypeError, ValueError, OverflowError:  # no event of ours
        return _json(None)


async def _pulse(request: Request) -> Response:
    """The visitor's stamp, which the browser compares with that of the page it shows. Null for an unknown tab."""
    visitor = _visitor(request)
    return _json({"stamp": visitor and visitor.stamp})


def routes() -> list[Route]:
    handlers: dict[str, Any] = {"plotly.js": _plotly, "frame/{name}": _frame, "click/{name}": _click, "pulse": _pulse}
    return [Route(f"{places.base_path()}/nmf/{path}", handler) for path, handler in handlers.items()]


def _address() -> str:
    host, named = st.get_option("server.address"), st.get_option("browser.serverAddress")
    if named != "localhost":
        host = named
    elif host in (None, "0.0.0.0", "::"):
        host = socket.gethostname()
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    return (
        f"{scheme}://{f'[{host}]' if ':' in host else host}:{st.get_option('browser.serverPort')}{places.base_path()}"
    )


@asynccontextmanager
async def lifespan(_app: Any) -> AsyncIterator[None]:
    sys.setswitchinterval(0.001)  # a request hands the interpreter over many times, and waits this long at each
    internals.stay_local()
    engine.start()
    threading.Thread(target=REGISTRY.keep_tidy, args=[stop := threading.Event()], name="nmf-tidy", daemon=True).start()
    print(f"\n  NMF Explorer is at {_address()}\n", flush=True)
    yield
    stop.set()
    REGISTRY.stop_all()
