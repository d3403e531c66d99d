"""A server of our own on 127.0.0.1, and Chromium to visit it, for the browser tests and benchmarks."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

ROOT = Path(__file__).resolve().parents[1]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


CHECKOUT = (sys.executable, "-m", "streamlit", "run", "app.py")


def free_port() -> int:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return int(free.getsockname()[1])


class Server:
    """The app in a process of its own. ``log`` is what it has written to its error stream."""

    def __init__(self, command: Sequence[str], folder: Path, environment: dict[str, str], log: IO[bytes]) -> None:
        self.port, self._folder, self._environment, self._log = free_port(), folder, environment, log
        self.url = f"http://127.0.0.1:{self.port}"
        self._command = [*command, "--server.headless", "true", "--server.port", str(self.port)]

    def start(self) -> None:
        self.process = subprocess.Popen(
            self._command,
            cwd=self._folder,
            env=os.environ | self._environment,
            stdout=subprocess.DEVNULL,
            stderr=self._log,
        )
        for _ in range(3000):
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), timeout=30) as connection:
                connection.sendall(b"GET /_stcore/health HTTP/1.0\r\n\r\n")
                if connection.recv(1):
                    return
            if self.process.poll() is not None:
                break
            time.sleep(0.02)
        raise RuntimeError(f"The server did not start.\n{self.log}")

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def restart(self) -> None:
        self.stop()
        self.start()

    @property
    def log(self) -> str:
        return Path(self._log.name).read_text(encoding="utf-8", errors="replace")

    @property
    def complaints(self) -> list[str]:
        """The log without its routine lines. A browser may reconnect before the server has missed it."""
        routine = re.compile(r"Uvicorn server started|is already connected! Reconnecting|^\s*$")
        return [line for line in self.log.splitlines() if not routine.search(line)]


@contextmanager
def serve(command: Sequence[str] = CHECKOUT, folder: Path = ROOT, **environment: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as scratch, open(Path(scratch, "log"), "ab") as log:
        server = Server(command, folder, environment, log)
        try:
            server.start()
            yield server
        finally:
            server.stop()


@contextmanager
def chromium() -> Iterator[Any]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


# True once the page shows the server's state: no script runs, and no change is under way or waits to be drawn.
_SETTLED = """async () => {
  const app = document.querySelector("[data-testid=stApp]")?.dataset
  const isIdle = () => app?.testConnectionState === "CONNECTED" && app.testScriptState === "notRunning"
  const drawn = window.nmf?.drawn()
  if (!isIdle() || !drawn || document.querySelector(".st-key-board_pending, [data-testid=stSkeleton]")) return false
  const reply = await nmf.ask("pulse", drawn.token).catch(() => null)
  const boards = [...document.querySelectorAll("[class*=st-key-board_]")]
  return reply?.stamp === nmf.drawn().stamp && isIdle() && boards.every(board => board.querySelector("[data-frames]"))
}"""


class Tab:
    """One visitor's browser tab. With ``beside``, it opens in that tab's browser, and so has the same cookie."""

    def __init__(
        self,
        browser: Any,
        url: str,
        width: int = 1366,
        height: int = 768,
        theme: str = "light",
        beside: Any = None,
        touch: bool = False,
    ) -> None:
        size = {"width": width, "height": height}
        device = {"viewport": size, "color_scheme": theme, "has_touch": touch, "is_mobile": touch}
        self.context = beside.context if beside else browser.new_context(**device)
        self.page, self.errors, self.requests = self.context.new_page(), list[str](), list[str]()
        self.patience = int(os.environ.get("NMF_TEST_PATIENCE", "60"))
        self.page.set_default_timeout(self.patience * 1000)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.goto(url)

    def settle(self) -> Tab:
        """Wait until the page has caught up with the server, twice in a row, since a click takes a moment to leave."""
        end, calm = time.monotonic() + self.patience, 0
        while calm < 2:
            if time.monotonic() > end:
                raise TimeoutError(f"The page did not settle: {self.page.url}")
            self.page.wait_for_timeout(60)
            try:
                calm = calm + 1 if self.page.evaluate(_SETTLED) else 0
            except Exception as error:
                if "context was destroyed" not in str(error):  # by a reload
                    raise
        return self

    def see(self, text: str) -> None:
        self.page.get_by_text(text).first.wait_for()

    def click(self, name: str, role: str = "button") -> None:
        self.named(name, role).click()

    def named(self, name: str, role: str = "button") -> Any:
        """The first control whose name holds these words. Those of a chart's menu are left out."""
        found = self.page.get_by_role(role, name=re.compile(re.escape(name)))
        return found.and_(self.page.locator(":not(.nmf-plot *)")).first

    def choose(self, label: str) -> None:
        self.page.get_by_text(label, exact=True).first.click()

    def select(self, label: str, option: str) -> None:
        """Pick from a list that drops down, with one choice or several."""
        box = self.page.get_by_role("combobox", name=label).first
        box.click()
        box.fill(option)
        self.page.get_by_role("option", name=option).first.click()

    def type(self, label: str, text: object, enter: bool = True) -> None:
        field = self.field(label)
        field.fill(str(text))
        if enter:
            field.press("Enter")

    def field(self, label: str) -> Any:
        return self.page.locator(f'input[aria-label="{label}"]')

    def download(self, label: str) -> bytes:
        """A file from the Download menu."""
        self.click("Download")
        with self.page.expect_download() as download:
            self.page.get_by_test_id("stPopoverBody").get_by_role("button", name=label).click()
        self.page.keyboard.press("Escape")
        return Path(download.value.path()).read_bytes()

    @property
    def title(self) -> str:
        """The line that names the experiment."""
        line = self.page.locator(".st-key-experiment [data-testid=stCaptionContainer]")
        return str(line.inner_text()).replace("\u2060", "")

    def go(self, name: str) -> None:
        """To a page. A narrow window keeps some of their links in a menu, and a phone all of them in the sidebar."""
        links = ":is([data-testid=stTopNavLink], [data-testid=stSidebarNavLink], [data-testid=stTopNavDropdownLink])"
        link = self.page.locator(f"{links}:not([inert], [inert] *, [data-collapsed=true] *)").filter(
            has_text=name, visible=True
        )
        if self.page.viewport_size["width"] < 1200 and not (self.settle() and link.count()):
            menus = ":is([data-testid=stExpandSidebarButton], [data-testid=stTopNavSection]):not([inert], [inert] *)"
            self.page.locator(menus).filter(visible=True).last.click()
        link.first.click()

    def upload(self, files: Any, which: int = 0) -> None:
        self.page.locator("input[type=file]").nth(which).set_input_files(files)

    def plot(self, name: str) -> Any:
        plot = self.page.locator(f".nmf-plot[data-name={name}]:has(.main-svg)").first
        plot.wait_for()
        return plot

    def point(self, name: str, across: float, down: float) -> tuple[float, float]:
        """The place on the screen that lies so far, from 0 to 1, across and down a chart's plotting area."""
        (area := self.plot(name).locator(".nsewdrag")).scroll_into_view_if_needed()
        box = area.bounding_box()
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def press(self, name: str, across: float, down: float) -> None:
        self.page.mouse.click(*self.point(name, across, down))

    def drag(self, name: str, start: tuple[float, float], end: tuple[float, float]) -> None:
        self.page.mouse.move(*self.point(name, *start))
        self.page.mouse.down()
        self.page.mouse.move(*self.point(name, *end), steps=3)
        self.page.mouse.up()

    @property
    def steps(self) -> int:
        return int(self.page.locator(".nmf-board").first.get_attribute("data-steps") or 0)

    def reach(self, steps: int) -> None:
        self.page.wait_for_function(f"+document.querySelector('.nmf-board')?.dataset.steps >= {steps}")
