"""Retakes the pictures in docs/images."""

import io
import time
from itertools import pairwise

from PIL import Image

from benchmarks.serving import ROOT, Tab, chromium, serve

_FOLDER = ROOT / "docs" / "images"


def _animate(tab: Tab, seconds: float = 8) -> None:
    """The first screen from Play on, in real time. One palette for all frames lets the file hold only what changes."""
    frames, times = [tab.settle().page.screenshot()], [time.perf_counter() - 1]
    tab.click("Play")
    tab.page.mouse.move(0, 0)
    while times[-1] - times[0] < 1 + seconds:
        times.append(time.perf_counter())
        frames.append(tab.page.screenshot())
        tab.page.wait_for_timeout(120)
    pictures = [Image.open(io.BytesIO(frame)).convert("RGB") for frame in frames]
    palette = pictures[-1].quantize(96, method=Image.Quantize.MAXCOVERAGE, kmeans=2)
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    pauses = [1000 * (later - sooner) for sooner, later in pairwise(times)] + [2500]
    first.save(_FOLDER / "first-screen.gif", save_all=True, append_images=rest, duration=pauses, loop=0)


def _take(tab: Tab, name: str, plot: str) -> None:
    tab.plot(plot)
    tab.page.mouse.move(0, 0)
    tab.page.wait_for_timeout(1500)
    tab.page.screenshot(path=_FOLDER / f"{name}.png")


def main() -> None:
    with chromium() as browser, serve() as server:

        def finished(query: str) -> Tab:
            tab = Tab(browser, f"{server.url}/fit?method=gibbs&{query}")
            tab.click("Play")
            tab.see("Finished")
            return tab

        Tab(browser, f"{server.url}/experiments?experiment=chromatogram").settle()  # loads the solvers
        _animate(tab := Tab(browser, server.url))
        tab.see("Finished")
        _take(tab, "fit", "bases")
        _take(Tab(browser, f"{server.url}/experiments?experiment=repair"), "repair", "damaged")
        _take(Tab(browser, f"{server.url}/data?data=indian_pines"), "data", "map")
        _take(Tab(browser, f"{server.url}/learn?lesson=bayes"), "learn", "entry")
        (tab := finished("data=raman")).go("Bases")
        _take(tab, "bases", "focus")
        (tab := finished("data=mixtures&data_rank=2&data_noise=0.05&data_overlap=0.3")).go("Uncertainty")
        _take(tab, "uncertainty", "trace")
        other = Tab(browser, f"{server.url}/compare?data=digits&method=hals&rank=16").settle()
        other.choose("Search settings")
        other.settle().select("Second setting", "Sparsity of the bases")
        other.settle().type("Sparsity of the bases: values", "0, 0.1, 0.3")
        other.settle().select("Score", "Accuracy")
        other.settle().click("Search")
        other.see("All scores")
        _take(other, "search", "scores")
        tab.go("Rank")
        tab.click("Scan the ranks")
        tab.see("is the smallest")
        _take(tab, "rank", "scree")


if __name__ == "__main__":
    main()
