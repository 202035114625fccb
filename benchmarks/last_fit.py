"""The share of the command's wall time that comes after the last fit, in a sweep of short ones.

`python benchmarks/last_fit.py 60` makes it 60 fits.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from scale import sweep_of

MOST = 0.10


def share_after(fits: int, plots: bool) -> float:
    with tempfile.TemporaryDirectory() as folder:
        spec = sweep_of(fits) | {"figures": {"generate_pll": plots}}
        Path(folder, "spec.json").write_text(json.dumps(spec))
        started = time.time()
        command = [sys.executable, "-m", "pplbench", "spec.json", "--out", "run"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        ended = time.time()
        last = max(row.stat().st_mtime for row in Path(folder).glob("run/fits/*/row.json"))
    share = (ended - last) / (ended - started)
    print(f"{'with' if plots else 'without'} plots: {share:.1%} of {ended - started:.0f} s")
    return share


def main(fits: int = 300) -> int:
    worst = max(share_after(fits, plots) for plots in (False, True))
    print(f"the target is under {MOST:.0%}")
    return 0 if worst < MOST else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
