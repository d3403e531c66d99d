import os

import pytest

from benchmarks import serving


@pytest.fixture(scope="session")
def browser():
    if not serving.CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium on PATH")
    with serving.chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def server(browser):
    with serving.serve() as started:
        yield started


@pytest.fixture
def visit(browser, server):
    """Opens a path as a new visitor. At the end, no page may have failed or called another host."""
    tabs = []

    def open_tab(path="/", **options):
        tabs.append(serving.Tab(browser, server.url + path.removeprefix(server.url), **options))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        failures = tab.errors + tab.page.get_by_test_id("stException").all_inner_texts()
        outside = [url for url in tab.requests if not url.startswith((server.url, "data:", "blob:"))]
        tab.context.close()
        assert not failures + outside
