"""Retakes the pictures in docs/images."""

from benchmarks.serving import ROOT, Tab, chromium, serve


def _take(tab: Tab, name: str, plot: str) -> None:
    tab.plot(plot)
    tab.page.mouse.move(0, 0)
    tab.page.wait_for_timeout(1500)
    tab.page.screenshot(path=ROOT / "docs" / "images" / f"{name}.png")


def main() -> None:
    with chromium() as browser, serve() as server:

        def finished(query: str) -> Tab:
            tab = Tab(browser, f"{server.url}/fit?method=gibbs&{query}")
            tab.click("Play")
            tab.see("Finished")
            return tab

        _take(finished("data=faces"), "fit", "bases")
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
