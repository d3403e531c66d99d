"""How soon the first screen shows parts, and how soon each lesson and experiment opens and answers."""

import time
from functools import partial
from typing import Any

import numpy as np

import nmf_core as nmf
from benchmarks.browser import delay, watched
from benchmarks.serving import Tab, chromium, serve
from benchmarks.timing import duration, row
from nmf_ui import lessons


def _first_screen(browser: Any, url: str) -> None:
    tab = watched(browser, url)
    tab.click("Play")
    began, covers = time.perf_counter(), []
    for seconds in (3, 5, 10):
        tab.page.wait_for_timeout(1000 * (began + seconds - time.perf_counter()))
        bases = nmf.fit(nmf.example("cropped_faces"), 24, max_iter=tab.steps).bases
        covers.append(f"{np.mean(bases > 0.2 * bases.max(axis=1, keepdims=True)):.0%} after {seconds} s")
    row("The first screen: the share of the face that a basis covers", ", ".join(covers))
    row("Another sample", duration(delay(tab, partial(tab.click, "Another sample"))))
    tab.context.close()


def _slide(tab: Tab, slider: Any) -> None:
    """To its far end. By mouse, since Streamlit waits 0.2 s for keys to rest."""
    track, thumb = slider.bounding_box(), slider.get_by_test_id("stSliderThumbValue").bounding_box()
    across = track["width"] - 8 if thumb["x"] + thumb["width"] / 2 < track["x"] + track["width"] / 2 else 8
    tab.page.mouse.click(track["x"] + across, thumb["y"] + thumb["height"] + 8)


def _answers(tab: Tab) -> list[float]:
    """Each slider goes to both its ends, and every other control is used once."""
    figure = tab.page.locator("[class*=_figure]").first
    acts = [partial(_slide, tab, own) for own in figure.get_by_test_id("stSlider").all() for _ in range(2)]
    acts += [own.locator("label").click for own in figure.get_by_test_id("stCheckbox").all()]
    acts += [own.click for own in figure.get_by_test_id("stNumberInputStepUp").all()]
    if figure.locator("[data-name=damaged]").count():
        acts.append(partial(tab.drag, "damaged", (0.3, 0.7), (0.7, 0.7)))
    if tab.field("W, row 1, column 1").count():
        acts.append(partial(tab.type, "W, row 1, column 1", 0))
    return [delay(tab, act) for act in acts]


def main() -> None:
    with chromium() as browser, serve() as server:
        Tab(browser, f"{server.url}/fit?data=toy&method=gibbs").see("This is the start")
        time.sleep(8)  # the server loads the rest of its libraries
        _first_screen(browser, server.url)
        for page in lessons.SHELVES:
            for name, each in lessons.catalogue(page).items():
                began = time.perf_counter()
                tab = Tab(browser, link := f"{server.url}/{page}?{each.kind}={name}")
                tab.page.wait_for_function("document.querySelector('[data-frames] .nmf-plot')", polling=20)
                opened = time.perf_counter() - began
                tab.context.close()
                times = _answers(tab := watched(browser, link))
                answers = f"{duration(float(np.median(times)))} (worst {duration(max(times))})"
                row(f"{each.kind.title()} `{name}`", duration(opened), answers)
                tab.context.close()
