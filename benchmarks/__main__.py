"""Runs the named benchmarks, or all, each in a fresh process, and prints one Markdown table for each."""

import os
import subprocess
import sys

NAMES = (
    "solvers",
    "draws",
    "noise",
    "sampling",
    "calibration",
    "recovery",
    "bands",
    "knowledge",
    "scaling",
    "reading",
    "instruments",
    "browser",
    "teaching",
    "tuning",
    "classroom",
)

# These two slow a current OpenBLAS down, which would flatter us against the peers that rely on it.
environment = {
    name: value for name, value in os.environ.items() if name not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
}
failed = 0
for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"There is no benchmark {name!r}. Choose from {', '.join(NAMES)}.")
    print(f"\n## {name}\n\n| What | Ours | Against | Ratio |\n|---|---|---|---|", flush=True)
    failed |= subprocess.run(
        [sys.executable, "-u", "-c", f"from benchmarks.{name} import main; main()"], env=environment
    ).returncode
sys.exit(failed)
