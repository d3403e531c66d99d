"""A long walk on the installed wheel: ``python -m tests.browser.walk ACTIONS SEED [WIDTH [PAGE…]]``."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import serving
from tests.browser import wheel
from tests.browser.walk.walker import Walk

count, seed = map(int, sys.argv[1:3])
width, pages = int([*sys.argv, 1366][3]), {"pages": sys.argv[4:]} if sys.argv[4:] else {}
threadpool_limits(1)
with tempfile.TemporaryDirectory() as scratch, serving.chromium() as browser:
    serve = wheel.install(Path(scratch))
    serve.compile()
    with serve() as server:
        (folder := Path(scratch, "files")).mkdir()
        walk = Walk(browser, server, folder, seed, width=width, touch=width < 1000, **pages)
        try:
            walk.run(count)
        except BaseException:
            walk.tab.page.screenshot(path=(picture := Path(tempfile.gettempdir(), f"walk-{seed}.png")))
            print(
                f"Action {len(walk.waits)} at {walk.tab.page.url}; see {picture}",
                *walk.trail[-12:],
                server.log,
                sep="\n",
            )
            raise

seconds = [wait[0] for wait in walk.waits]
print(*(f"{times:5} {page}: {label}" for (page, label), times in sorted(walk.used.items())), sep="\n")
print(f"{count} actions clean; {walk.missed} controls had gone before they were reached.")
print(f"The tab answered in {np.median(seconds):.2f} s at the median, and {max(seconds):.2f} s at worst.")
print(*(f"Over a second: {waited} after {action}" for longest, waited, action in walk.waits if longest > 1), sep="\n")
print(*sorted(walk.flaws), sep="\n")
sys.exit(max(seconds) > 1 or bool(walk.flaws))
