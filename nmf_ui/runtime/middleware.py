"""What the app does to Streamlit's own requests: it adds to the page, and turns away uploads that cannot fit."""

import json
import secrets

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

import nmf_core as nmf
from nmf_ui import places
from nmf_ui.runtime import internals
from nmf_ui.runtime.session import COOKIE, RECEIVING, REGISTRY
from nmf_ui.state.screen import UPLOADER


class Page:
    """Puts our scripts into Streamlit's page, ahead of Streamlit's own, and gives each browser a secret cookie."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        settings = json.dumps({"base": places.base_path(), "pages": list(places.PAGES), "first": places.FIRST_PAGE})
        scripts = "\n".join(map(places.static, ("page.js", "charts.js")))
        self.script = f"<head><script>{{\nconst settings = {settings}\n{scripts}}}</script>".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or "text/html" not in (request := Request(scope)).headers.get("accept", ""):
            await self.app(scope, receive, send)
            return
        has_cookie, asked = COOKIE in request.cookies, MutableHeaders(scope=scope)
        for name in ("accept-encoding", "if-none-match", "if-modified-since"):  # so that the page comes whole and plain
            del asked[name]
        held: list[Message] = []

        async def send_with_additions(message: Message) -> None:
            starts = message["type"] == "http.response.start"
            if not (held or (starts and MutableHeaders(scope=message).get("content-type", "").startswith("text/html"))):
                await send(message)
                return
            held.append(message)
            if not starts and not message.get("more_body"):
                body = b"".join(part["body"] for part in held[1:]).replace(b"<head>", self.script, 1)
                headers = MutableHeaders(scope=held[0])
                headers.update({"content-length": str(len(body)), "cache-control": "no-store"})
                if not has_cookie:
                    headers.append(
                        "set-cookie", f"{COOKIE}={secrets.token_urlsafe(24)}; Path=/; HttpOnly; SameSite=Lax"
                    )
                await send(held[0])
                await send({"type": "http.response.body", "body": body})

        await self.app(scope, receive, send_with_additions)


class UploadGuard:
    """Streamlit holds an upload in memory before any page hears of it, so the memory cap must apply here."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        session = scope.get("path", "").partition("/_stcore/upload_file/")[2].partition("/")[0]
        if not session or scope.get("method") != "PUT":
            await self.app(scope, receive, send)
            return
        size, ticket = Request(scope).headers.get("content-length", ""), object()
        try:
            if not size.isdecimal():
                await PlainTextResponse("An upload must state its size.", 411)(scope, receive, send)
            elif refusal := await run_in_threadpool(_reserve, session, int(size), ticket):
                await PlainTextResponse(refusal, 507)(scope, receive, send)
            else:
                await self.app(scope, receive, send)
        finally:
            RECEIVING.pop(ticket, None)


def _reserve(session: str, size: int, ticket: object) -> str | None:
    """Set memory aside for one file, or say why not. The files sent with it go too: a part would be other data."""
    for seat in REGISTRY.seats():
        if seat.session == session:
            with seat.visitor.lock:
                try:
                    REGISTRY.make_room(size)
                except nmf.InputError as error:
                    screen = seat.visitor.screen
                    screen.fields = {n: field for n, field in screen.fields.items() if not n.startswith(UPLOADER)}
                    screen.expects_files = False
                    internals.release_all_uploads(session)
                    seat.visitor.tell(str(error), is_error=True)
                    return str(error)
                RECEIVING[ticket], seat.visitor.screen.expects_files = size, True
    return None
