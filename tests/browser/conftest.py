import os

import pytest

from benchmarks import serving
from tests.browser import wheel
from tests.browser.relay import Relay


@pytest.fixture(scope="session")
def browser():
    if not serving.CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium on PATH")
    with serving.chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def installed(browser, tmp_path_factory):
    serve = wheel.install(tmp_path_factory.mktemp("wheel"))
    serve.compile()
    return serve


@pytest.fixture(scope="module")
def server(installed):
    with installed() as started:
        yield started


@pytest.fixture
def relay(server):
    yield (made := Relay(server))
    made.close()


@pytest.fixture
def visit(browser, server):
    """Opens a path as a new visitor. At the end, neither side may have failed, and no page called another host."""
    tabs, before = [], len(server.complaints)

    def open_tab(path="/", **options):
        tabs.append(serving.Tab(browser, path if path.startswith("http") else server.url + path, **options))
        return tabs[-1]

    yield open_tab
    failures = [error for tab in tabs for error in tab.errors] + server.complaints[before:]
    for tab in tabs:
        failures += [] if tab.page.is_closed() else tab.page.get_by_test_id("stException").all_inner_texts()
        failures += [url for url in tab.requests if not url.startswith(("http://127.0.0.1:", "data:", "blob:"))]
    for tab in tabs:
        tab.context.close()
    assert not failures
