"""A server of our own on 127.0.0.1, and Chromium to visit it, for the browser tests and benchmarks."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@dataclass
class Server:
    url: str
    process: subprocess.Popen[bytes]


@contextmanager
def serve(
    command: Sequence[str] = (sys.executable, "-m", "streamlit", "run", "app.py"),
    folder: Path = ROOT,
    **environment: str,
) -> Iterator[Server]:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = ["--server.headless", "true", "--server.port", str(port)]
    process = subprocess.Popen(
        [*command, *options], cwd=folder, env=os.environ | environment, stdout=subprocess.DEVNULL
    )
    try:
        url, direct = f"http://127.0.0.1:{port}", urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for _ in range(3000):
            with suppress(OSError), direct.open(f"{url}/_stcore/health", timeout=5):
                break
            if process.poll() is not None:
                raise RuntimeError("The server did not start.")
            time.sleep(0.02)
        yield Server(url, process)
    finally:
        process.kill()
        process.wait()


@contextmanager
def chromium() -> Iterator[Any]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


class Tab:
    """One visitor's browser tab."""

    def __init__(self, browser: Any, url: str, width: int = 1366, height: int = 768, theme: str = "light") -> None:
        self.context = browser.new_context(viewport={"width": width, "height": height}, color_scheme=theme)
        self.page, self.errors, self.requests = self.context.new_page(), list[str](), list[str]()
        self.page.set_default_timeout(int(os.environ.get("NMF_TEST_PATIENCE", "60")) * 1000)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.goto(url)

    def see(self, text: str) -> None:
        self.page.get_by_text(text).first.wait_for()

    def click(self, name: str, role: str = "button") -> None:
        self.page.get_by_role(role, name=re.compile(re.escape(name))).first.click()

    def choose(self, label: str) -> None:
        self.page.get_by_text(label, exact=True).first.click()

    def go(self, name: str) -> None:
        self.page.get_by_test_id("stTopNavLink").filter(has_text=name).first.click()

    def upload(self, files: Any, which: int = 0) -> None:
        self.page.locator("input[type=file]").nth(which).set_input_files(files)

    def plot(self, name: str) -> Any:
        plot = self.page.locator(f".nmf-plot[data-name={name}]:has(.main-svg)").first
        plot.wait_for()
        return plot

    @property
    def steps(self) -> int:
        return int(self.page.locator(".nmf-board").first.get_attribute("data-steps") or 0)

    def reach(self, steps: int) -> None:
        self.page.wait_for_function(f"+document.querySelector('.nmf-board')?.dataset.steps >= {steps}")
