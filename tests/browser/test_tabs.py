"""Each tab is its own, and finds its way back after a reload, a cut or a restart."""

import pytest

from benchmarks import serving
from tests.browser.inputs import ENDLESS, write_spectra


def with_upload(tab, path):
    tab.settle().upload(write_spectra(path))
    tab.page.locator(".st-key-experiment").get_by_text(path.name).wait_for()
    return tab.settle()


@pytest.mark.slow
def test_a_duplicate_starts_as_a_copy_and_then_goes_its_own_way(visit, tmp_path):
    original = with_upload(visit("/data?method=hals"), tmp_path / "first.csv")
    original.click("Fit these data")
    original.see("Finished")
    copy = visit(original.settle().page.url, beside=original)
    copy.see("Finished")
    assert copy.settle().title == original.title
    copy.go("Data")
    with_upload(copy, tmp_path / "second.csv")
    for tab, name in ((original, "first.csv"), (copy, "second.csv")):
        tab.page.reload()
        assert tab.settle().title.startswith(name)
    original.see("Finished")


@pytest.mark.slow
def test_two_links_from_one_tab_each_open_their_own_upload(visit, tmp_path):
    tab = visit("/data")
    links = [with_upload(tab, tmp_path / name).page.url for name in ("first.csv", "second.csv")]
    opened = [visit(link, beside=tab).settle() for link in links]
    assert [other.title.split()[0] for other in (*opened, tab)] == ["first.csv", "second.csv", "second.csv"]


@pytest.mark.slow
def test_closing_a_duplicate_leaves_the_original_running(visit):
    original = visit(ENDLESS)
    original.click("Play")
    original.reach(5)
    copy = visit(original.page.url, beside=original)
    copy.reach(5)
    copy.page.close()
    original.page.wait_for_timeout(12_000)  # longer than the work of a tab that has left goes on
    assert original.settle().named("Pause").is_enabled()
    assert not original.page.get_by_test_id("stAlert").count()


@pytest.mark.slow
def test_a_refresh_in_the_middle_of_a_page_change_keeps_the_upload(visit, tmp_path):
    tab = with_upload(visit("/data"), tmp_path / "mine.csv")
    seen = []
    tab.page.on("framenavigated", lambda frame: seen.append(frame.url))
    tab.go("Rank")
    tab.settle()
    assert seen
    assert all("tab=" in url for url in seen)


@pytest.mark.slow
def test_a_page_says_that_the_network_is_cut_and_catches_up_after_15_s(visit, relay):
    ends, goes_on = visit(f"{relay.url}/fit?data=toy&max_iter=200&tol=0.0"), visit(relay.url + ENDLESS)
    for tab in (goes_on.settle(), ends.settle()):
        tab.click("Play")
        tab.reach(1)
    with relay.cut():
        ends.see("No connection to the server")
        ends.page.wait_for_timeout(15_000)
    ends.see("Finished")
    goes_on.see("so its run was paused")
    for tab in (ends, goes_on):
        assert all(tab.settle().named(name).is_enabled() for name in ("Play", "Keep", "Download"))
        assert tab.download("Bases (CSV)")
        assert not tab.page.get_by_text("No connection to the server").count()


@pytest.mark.slow
def test_after_a_restart_the_page_says_so_and_rebuilds_what_the_address_holds(browser, installed, tmp_path):
    with installed() as server:
        tab = serving.Tab(browser, f"{server.url}/fit?data=raman&rank=4&tol=0.0&max_iter=1000000")
        own = with_upload(serving.Tab(browser, f"{server.url}/data"), tmp_path / "mine.csv")
        tab.click("Play")
        tab.reach(5)
        server.restart()
        tab.see("The server has been restarted")
        tab.see("This is the start")
        assert tab.settle().title.startswith("Raman reaction · Multiplicative updates · rank 4")
        tab.click("Step")
        tab.see("Step 1. Paused")
        assert tab.settle().download("Bases (CSV)")
        own.see("The server has been restarted")
        with_upload(own, tmp_path / "again.csv")
        for each in (tab, own):
            each.context.close()
        assert not server.complaints + tab.errors + own.errors


@pytest.mark.parametrize("script", ["**/nmf/plotly.js", "**/static/js/*Bidi*"])
@pytest.mark.slow
def test_charts_come_back_after_a_script_has_failed_to_load(visit, server, script):
    tab, failed = visit("/_stcore/health"), []
    tab.page.route(script, lambda route: (failed.append(1), route.abort()), times=1)
    tab.page.goto(f"{server.url}/data")
    tab.plot("samples")
    assert failed
    tab.errors.clear()


@pytest.mark.slow
def test_back_leaves_the_app_from_its_root(visit, server):
    tab = visit("/_stcore/health")
    tab.page.goto(server.url)
    tab.settle().type("Rank", 4)
    tab.settle().go("Data")
    tab.settle().page.go_back()
    assert tab.settle().field("Rank").input_value() == "4"
    tab.page.go_back()
    tab.page.wait_for_timeout(1000)
    assert tab.page.url.endswith("/_stcore/health")


@pytest.mark.slow
def test_a_reload_keeps_the_theme(visit):
    tab = visit("/").settle()

    def background():
        return tab.page.get_by_test_id("stApp").evaluate("app => getComputedStyle(app).backgroundColor")

    light = background()
    tab.page.get_by_test_id("stMainMenuButton").click()
    tab.click("Dark", "menuitemradio")
    tab.page.keyboard.press("Escape")
    tab.go("Data")
    tab.settle().page.reload()
    tab.settle()
    assert background() != light
