"""What a visitor waits for, in Chromium. The browser and the server share the machine's cores."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import nmf_core as nmf
from benchmarks.problems import DATA, available
from benchmarks.serving import Tab, chromium, serve
from benchmarks.timing import duration, row, timed, versus
from nmf_core.examples import synthetic

# Notes when the latest click or key press came, and each time that a board finishes drawing.
_WATCH = """() => {
  window.drawn = []
  for (const type of ["pointerup", "keydown"])
    addEventListener(type, () => { window.acted = performance.now(); drawn = [] }, true)
  new MutationObserver(changes => changes.forEach(c => drawn.push([performance.now(), c.target.dataset.steps])))
    .observe(document.body, { subtree: true, attributeFilter: ["data-frames"] })
}"""
# Locators poll only twice a second after a while, which is too coarse to time a start.
_SHOWN = "text => document.querySelector('[data-testid=stMain]')?.textContent.includes(text)"


def watched(browser: Any, url: str) -> Tab:
    tab = Tab(browser, url)
    tab.page.locator(".nmf-board[data-frames], [data-testid=stAlert]").first.wait_for()
    tab.settle().page.evaluate(_WATCH)  # a lesson's note shows before its charts
    tab.page.wait_for_timeout(700)
    return tab


def delay(tab: Tab, act: Callable[[], Any], when: str = "true", last: bool = False) -> float:
    """Seconds from an action to the first (or last) drawing whose ``steps`` meet the condition."""
    act()
    tab.page.wait_for_function(f"drawn.some(([, steps]) => {when})", polling=50)
    tab.page.wait_for_timeout(600)
    return float(tab.page.evaluate(f"drawn.{'findLast' if last else 'find'}(([, steps]) => {when})[0] - acted")) / 1000


def _start(browser: Any, cache: str, label: str) -> None:
    began, times = time.perf_counter(), []
    with serve(NUMBA_CACHE_DIR=cache) as server:
        tab = Tab(browser, server.url)
        for words in ("Play", "This is the start"):
            tab.page.wait_for_function(_SHOWN, arg=words, polling=50)
            times.append(time.perf_counter() - began)
        tab.choose("Bayesian NMF (Gibbs)")
        tab.page.wait_for_function(_SHOWN, arg="Running", polling=100)
        painted, first, last = map(duration, [*times, time.perf_counter() - began])
        row(f"From the command, {label}", f"first paint {painted}; MU ready {first}; Gibbs ready {last}")
        tab.page.wait_for_timeout(3000)  # the last small kernels reach the cache
        tab.context.close()


def _starts(browser: Any) -> None:
    with tempfile.TemporaryDirectory() as cache:
        for label in ("very first start", "later starts"):
            _start(browser, cache, label)


def _live(browser: Any, url: str) -> None:
    first, rates, changes = [], [], []
    for name in nmf.EXAMPLES:
        for method in ("mu", "gibbs"):
            tab = watched(browser, f"{url}/fit?data={name}&method={method}&tol=0.0")
            first.append(delay(tab, partial(tab.click, "Play"), "steps > 0"))
            tab.page.wait_for_timeout(2000)
            rates.append(
                tab.page.evaluate("new Set(drawn.map(d => d[1])).size * 1000 / (drawn.at(-1)[0] - drawn[0][0])")
            )
            changes.append(
                delay(tab, tab.page.get_by_test_id("stNumberInputStepUp").first.click, "steps !== '' && steps < 15")
            )
            tab.click("Pause")
            tab.context.close()
    for what, values in (
        ("Play to the first frame", first),
        ("A changed rank to the first new frame, while playing", changes),
    ):
        row(
            f"{what}, all built-in sets, MU and Gibbs",
            f"{duration(float(np.median(values)))} (worst {duration(max(values))})",
        )
    row("New frames a second, the same runs", f"{np.median(rates):.1f} (worst {min(rates):.1f})")


def _large(browser: Any, url: str, label: str, path: Path, rank: int) -> None:
    tab = watched(browser, f"{url}/data?data=faces&method=gibbs&rank={rank}&max_iter=300")
    seconds, _ = timed(
        lambda: (tab.upload(path), tab.see("Not read as you meant"), tab.page.wait_for_function("drawn.length"))
    )
    row(f"Upload to preview, {label}", duration(seconds))
    tab.go("Bases")
    tab.click("Fit now")
    tab.page.set_default_timeout(300_000)  # the fit, which is not timed, can take over a minute on a busy machine
    tab.plot("focus")
    times = {page: delay(tab, partial(tab.go, page), last=True) for page in ("Fit", "Uncertainty", "Bases", "Data")}
    row(f"Pages after a Gibbs run, {label}", "; ".join(f"{page} {duration(t)}" for page, t in times.items()))
    tab.context.close()


def _full_speed(browser: Any, url: str, name: str, method: str, steps: int) -> None:
    tab = watched(browser, f"{url}/fit?data={name}&method={method}&tol=0.0&max_iter={steps}")
    tab.choose("Full speed")
    tab.page.wait_for_timeout(500)
    app = delay(tab, partial(tab.click, "Play"), f"steps == {steps}")
    tab.context.close()
    library = timed(partial(nmf.fit, nmf.example(name), nmf.EXAMPLES[name].rank, method, tol=0, max_iter=steps))[0]
    versus(f"Full speed in the app, `{method}`, {name}, {steps:,} steps", app, "the library", library)


def main() -> None:
    for method in ("mu", "gibbs"):
        nmf.fit(nmf.example("toy"), 2, method, max_iter=1)
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        _starts(browser)
        with serve() as server:
            watched(browser, f"{server.url}/learn?lesson=rank").context.close()
            _live(browser, server.url)
            np.save(cube := Path(folder, "cube.npy"), synthetic.mixtures(100_000, 60).matrix.reshape(250, 400, 60))
            _large(browser, server.url, "a 100,000-pixel cube", cube, 3)
            if available("ORL"):
                _large(browser, server.url, "ORL at rank 25", DATA / "orl_faces/orl_faces.zip", 25)
            _full_speed(browser, server.url, "raman", "mu", 100_000)
            _full_speed(browser, server.url, "raman", "gibbs", 30_000)
