import os
import subprocess
import sys
import zipfile

import psutil

from benchmarks import serving


def test_the_wheel_serves_the_app_from_outside_the_checkout(browser, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=serving.ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
        assert {name.split("/")[0] for name in wheel.namelist() if "dist-info" not in name} == {"nmf_core", "nmf_ui"}
        assert not any("__pycache__" in name for name in wheel.namelist())
    command = [sys.executable, "-c", "from nmf_ui import command; assert 'site' in command.__file__; command.main()"]
    with serving.serve(command, tmp_path, PYTHONPATH=os.fspath(site)) as server:
        tab = serving.Tab(browser, f"{server.url}/fit?data=raman")
        tab.see("Compiling")
        tab.click("Play")
        tab.reach(3)
        addresses = {connection.laddr.ip for connection in psutil.Process(server.process.pid).net_connections()}
        tab.context.close()
    assert addresses == {"127.0.0.1"}
