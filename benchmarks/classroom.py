"""Thirty visitors, then 200 visits, on one server that this script starts on 127.0.0.1.

Thirty browsers would starve a two-core server, so each visitor speaks the app's protocols directly: the
page and its controls over Streamlit's websocket, and frames over HTTP as ``board.js`` fetches them.
"""

import asyncio
import json
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import psutil
import websockets
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

import nmf_core as nmf
from benchmarks.serving import Server, serve
from benchmarks.timing import duration, row
from nmf_ui.charts import components
from nmf_ui.charts.figure import to_json
from nmf_ui.runtime.session import COOKIE
from nmf_ui.state.registry import GRACE

VISITORS, SECONDS, CAP_MB = 30, 30, 300


class Client:
    def __init__(self, socket: Any, http: tuple[Any, Any], query: str, page: str) -> None:
        self.socket, self.http, self.query, self.page = socket, http, query, page
        self.widgets: dict[str, str] = {}
        self.board: dict[str, Any] = {}
        self.errors: list[str] = []
        self.alerts: list[str] = []

    async def rerun(self, label: str = "", **value: Any) -> float:
        """Set a widget, or just load the page. Returns the seconds until the page is complete."""
        message, began = BackMsg(), time.perf_counter()
        message.rerun_script.query_string, message.rerun_script.page_name = self.query, self.page
        if label:
            message.rerun_script.widget_states.widgets.add(id=self.widgets[label], **value)
        await self.socket.send(message.SerializeToString())
        while True:
            reply = ForwardMsg.FromString(await asyncio.wait_for(self.socket.recv(), 60))
            if reply.HasField("page_info_changed"):
                self.query = reply.page_info_changed.query_string
            if kind := reply.delta.new_element.WhichOneof("type"):
                self._note(kind, getattr(reply.delta.new_element, kind))
            if reply.HasField("script_finished") and reply.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
                return time.perf_counter() - began

    def _note(self, kind: str, element: Any) -> None:
        if kind in ("button", "number_input", "checkbox"):
            self.widgets[element.label] = element.id
        elif kind == "bidi_component" and "json" in (given := json.loads(element.json)):
            self.board = json.loads(given["json"])
        elif kind == "exception":
            self.errors.append(element.message)
        elif kind == "alert":
            self.alerts.append(element.body)

    async def frame(self) -> dict[str, Any]:
        if self.http[0].at_eof():  # the server closes a connection that has been idle for five seconds
            self.http[1].close()
            self.http = await asyncio.open_connection(*self.http[1].get_extra_info("peername"))
        reader, writer = self.http
        writer.write(
            f"GET /nmf/frame/fit HTTP/1.1\r\nHost: 127.0.0.1\r\nx-nmf-token: {self.board['token']}\r\n\r\n".encode()
        )
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        return json.loads(await reader.readexactly(int(head.split(b"content-length:")[1].split()[0])))

    async def watch(self, seconds: float) -> tuple[int, dict[str, Any]]:
        """Poll as a browser does, while the run goes. Returns the count of new frames, and the last."""
        seen, end = set(), time.perf_counter() + seconds
        while True:
            began, frame = time.perf_counter(), await self.frame()
            seen.add(frame.get("steps"))
            if began > end or not frame["running"]:
                return len(seen), frame
            await asyncio.sleep(frame["pause"] / 1000 - (time.perf_counter() - began))


@asynccontextmanager
async def visit(server: Server, query: str, cookie: str = "", page: str = "fit") -> AsyncIterator[Client]:
    address, headers = urlsplit(server.url), {"Cookie": f"{COOKIE}={cookie or secrets.token_urlsafe(24)}"}
    options: dict[str, Any] = {"subprotocols": ["streamlit"], "max_size": None, "proxy": None, "ping_interval": None}
    async with websockets.connect(
        f"ws://{address.netloc}/_stcore/stream", additional_headers=headers, **options
    ) as socket:
        client = Client(socket, await asyncio.open_connection(address.hostname, address.port), query, page)
        await client.rerun()
        while page == "fit" and not ("Play" in client.widgets and client.board):  # the data are still being made
            await asyncio.sleep(0.2)
            await client.rerun()
        try:
            yield client
        finally:
            client.http[1].close()


def _experiment(index: int) -> tuple[str, str]:
    """Half stay on the first screen, and the others spread over the built-in sets and both main methods."""
    names = list(nmf.EXAMPLES)
    return (names[index // 2 % len(names)], ("mu", "gibbs")[index // 2 % 2]) if index % 2 else (names[0], "mu")


async def _student(server: Server, index: int, limit: int) -> dict[str, Any]:
    """Plays, changes the seed every few seconds, and lets the last run finish."""
    (name, method), rng = _experiment(index), np.random.default_rng(index)
    await asyncio.sleep(index * 0.1)
    async with visit(server, f"data={name}&method={method}&max_iter={limit}") as client:
        answers, frames, watched, seed = [await client.rerun("Play", trigger_value=True)], 0, 0.0, 0
        while watched < SECONDS:
            began = time.perf_counter()
            frames += (await client.watch(rng.uniform(3, 9)))[0]
            watched, seed = watched + time.perf_counter() - began, seed + 1
            answers.append(await client.rerun("Seed", int_value=seed))
        last = (await client.watch(180))[1]
        return {"rate": frames / watched, "answers": answers, "errors": client.errors, "seed": seed, "last": last}


def _equals_alone(index: int, result: dict[str, Any], limit: int) -> bool:
    name, method = _experiment(index)
    run = nmf.fit(nmf.example(name), nmf.EXAMPLES[name].rank, method, seed=result["seed"], max_iter=limit)
    alone = json.loads(to_json(components.bases(run.data, run.bases.astype(np.float32).astype(float), aspect=1.0)))
    return run.steps == result["last"]["steps"] and alone["data"][0] == result["last"]["figures"]["bases"]["data"][0]


async def _class(server: Server, label: str, count: int, limit: int = 1000) -> None:
    results = await asyncio.gather(*(_student(server, index, limit) for index in range(count)))
    rates, answers = [r["rate"] for r in results], np.concatenate([r["answers"] for r in results])
    same = sum(_equals_alone(index, result, limit) for index, result in enumerate(results))
    row(f"{label}: new frames a second", f"{np.median(rates):.1f} (worst visitor {min(rates):.1f})")
    row(f"{label}: 95% of {len(answers)} controls answer within", duration(float(np.quantile(answers, 0.95))))
    row(
        f"{label}: errors; results equal to the one got alone",
        f"{sum(len(r['errors']) for r in results)}; {same} of {count}",
    )


async def _speed(server: Server, query: str, seconds: float) -> float:
    """Steps a second at full speed."""
    async with visit(server, f"{query}&tol=0.0&max_iter=1000000") as client:
        await client.rerun("Full speed", bool_value=True)
        await client.rerun("Play", trigger_value=True)
        steps = (await client.watch(seconds))[1]["steps"]
        await client.rerun("Pause", trigger_value=True)
        return float(steps / seconds)


async def _fairness(server: Server) -> None:
    huge = "data=toy&data_samples=2000&data_features=2000&method=gibbs&rank=100"
    alone = await _speed(server, "data=raman&method=mu", 4)
    hog = asyncio.create_task(_speed(server, huge, 50))
    await asyncio.sleep(3)
    shared = await _speed(server, "data=raman&method=mu", 4)
    row(
        "Steps a second beside a 4-million-entry Gibbs run at rank 100",
        f"{shared:,.0f}",
        f"alone {alone:,.0f}",
        shared / alone,
    )
    await _class(server, "10 visitors beside that run", 10, 200)
    await hog


async def _churn(server: Server) -> None:
    """Visits that start a run, refresh, and leave it going."""
    process, peak, queries = psutil.Process(server.process.pid), 0, []
    before = process.num_threads(), process.memory_info().rss

    async def one(index: int) -> None:
        cookie = f"{index:032}"
        async with visit(
            server,
            f"data=mixtures&data_samples=500&data_features=1000&data_seed={index}&method={_experiment(index)[1]}",
            cookie,
        ) as client:
            await client.rerun("Play", trigger_value=True)
        async with visit(server, client.query, cookie) as again:
            await again.watch(0.1)
        queries.append((again.query, cookie))

    for batch in range(0, 200, 4):
        await asyncio.gather(*map(one, range(batch, batch + 4)))
        peak = max(peak, process.memory_info().rss)
    await asyncio.sleep(GRACE + 15)
    busy = process.cpu_percent(1)
    async with visit(server, *queries[0]) as first:
        told = any("dropped your data" in alert for alert in first.alerts)
    row(
        "After 200 abandoned visits: threads; processor use",
        f"{process.num_threads()}; {busy:.0f}%",
        f"{before[0]} before",
    )
    sizes = f"peak {peak / 2**20:,.0f} MB, then {process.memory_info().rss / 2**20:,.0f} MB"
    row(
        f"Their memory, with a cap of {CAP_MB} MB; the first is told of the drop: {told}",
        sizes,
        f"{before[1] / 2**20:,.0f} MB before",
    )


async def _warm(server: Server) -> None:
    async with visit(server, "lesson=rank", page="learn"):
        await asyncio.sleep(2)


def main() -> None:
    with serve() as server:
        asyncio.run(_warm(server))
        asyncio.run(_class(server, f"{VISITORS} visitors", VISITORS))
        asyncio.run(_fairness(server))
    with serve(NMF_EXPLORER_MEMORY_MB=str(CAP_MB)) as server:
        asyncio.run(_warm(server))
        asyncio.run(_churn(server))
