"""The installed server: what it ships, whom it talks to, and what it leaves behind."""

import socket
import time

import numpy as np
import psutil
import pytest

from benchmarks import serving

# Loaded by the server before anything else. It notes each attempt to reach or look up another host, and stops it.
_NO_OUTSIDE = """
import sys
def watch(event, arguments):
    host = {"socket.connect": lambda: arguments[1][0], "socket.getaddrinfo": lambda: arguments[0]}.get(event)
    if host and host() not in (None, "127.0.0.1", "localhost", "0.0.0.0", "::"):
        print("OUTSIDE", host(), file=sys.stderr, flush=True)
        raise OSError("no outside host in this test")
sys.addaudithook(watch)
print("WATCHING", file=sys.stderr, flush=True)
"""


def test_the_wheel_holds_the_two_packages_alone(installed):
    assert {path.name for path in installed.site.iterdir() if "dist-info" not in path.name} == {
        "nmf_core",
        "nmf_ui",
        "bin",
    }


@pytest.mark.parametrize("layout", ["wheel", "checkout", "sub-path"])
@pytest.mark.slow_except("wheel")
def test_a_deep_link_as_the_first_visit_gets_the_whole_app(browser, installed, layout, tmp_path):
    base = "/class" if layout == "sub-path" else ""
    with serving.serve() if layout == "checkout" else installed("--server.baseUrlPath", base) as server:
        tab = serving.Tab(browser, f"{server.url}{base}/data?data=raman").settle()
        assert tab.page.get_by_test_id("stTopNavLink").count() >= 7
        assert not tab.page.get_by_test_id("stSidebarNav").count()
        np.save(path := tmp_path / "mine.npy", np.random.default_rng(0).uniform(size=(4, 5, 6)))
        tab.upload(path)
        tab.see("20 spectra")
        tab.settle().page.reload()
        assert tab.settle().title.startswith("mine.npy")
        assert {connection.laddr.ip for connection in psutil.Process(server.process.pid).net_connections()} == {
            "127.0.0.1"
        }
        tab.context.close()
        assert not server.complaints


def test_no_outside_host_is_contacted_when_hosting_or_behind_a_proxy(installed, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(_NO_OUTSIDE)
    handshake = (
        "GET /_stcore/stream HTTP/1.1\r\nHost: 127.0.0.1\r\nOrigin: https://class.example\r\nUpgrade: websocket\r\n"
        "Connection: Upgrade\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
    )
    for options, status in (([], b"403"), (["--browser.serverAddress", "class.example"], b"101")):
        with installed("--server.address", "0.0.0.0", *options, path=[tmp_path]) as server:
            with socket.create_connection(("127.0.0.1", server.port)) as connection:
                connection.sendall(handshake.encode())
                assert connection.recv(100).split()[1] == status
            assert "WATCHING" in server.log
            assert "OUTSIDE" not in server.log


@pytest.mark.slow
def test_the_first_start_compiles_and_no_compiler_outlives_the_server(browser, installed, tmp_path):
    with installed(NUMBA_CACHE_DIR=str(tmp_path)) as server:
        tab = serving.Tab(browser, f"{server.url}/fit?data=raman&method=gibbs")
        tab.see("Compiling")
        while not (children := psutil.Process(server.process.pid).children()):
            time.sleep(0.05)
        tab.context.close()
        server.stop()
        psutil.wait_procs(children, timeout=3)
        assert all(not child.is_running() or child.status() == psutil.STATUS_ZOMBIE for child in children)


@pytest.mark.slow
def test_an_upload_past_the_memory_cap_is_refused_whole(browser, installed, tmp_path):
    for name, rows in (("small", 10), ("large", 30_000)):
        np.save(tmp_path / f"{name}.npy", np.random.default_rng(0).uniform(size=(rows, 100)))
    with installed(NMF_EXPLORER_MEMORY_MB="20") as server:
        tab = serving.Tab(browser, f"{server.url}/data").settle()
        tab.upload([tmp_path / "small.npy", tmp_path / "large.npy"])
        tab.see("The server has no room")
        assert tab.settle().title.startswith("Cropped faces")
        tab.upload(tmp_path / "small.npy")
        tab.see("10 spectra")
        tab.context.close()
        assert not server.complaints
