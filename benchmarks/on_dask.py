"""Each PPL's `infer_s` on a Dask cluster with nannies, over that of the same fit run locally.

The two take turns, and each side's best round counts. The local run has a process of its own,
started with the environment from before the cluster.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from distributed import Client, LocalCluster
from overhead import ITERATIONS, spec_for

import pplbench

WITHIN, ROUNDS = 0.10, 8


def ratio(ppl: str, client: Client, environment: dict[str, str], folder: Path) -> float:
    (file := folder / "spec.json").write_text(json.dumps(spec_for(ppl)))
    local, dask = [], []
    for number in range(ROUNDS):
        here, there = (folder / f"{ppl}-{side}-{number}" for side in ("local", "dask"))
        command = [sys.executable, "-m", "pplbench", str(file), "--out", str(here)]
        subprocess.run(command, env=environment, check=True, capture_output=True)
        local.append(pplbench.load(here).rows[0]["infer_s"])
        dask.append(pplbench.run(file, there, client=client, progress=False).rows[0]["infer_s"])
    print(
        f"{ppl}: {min(dask) / min(local):.2f} ({min(dask):.2f} s, {min(local):.2f} s)", flush=True
    )
    return min(dask) / min(local)


def main() -> int:
    environment = dict(os.environ)
    cluster = LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client, tempfile.TemporaryDirectory() as folder:
        ratios = [
            ratio(ppl, client, environment, Path(folder)) for ppl in sys.argv[1:] or ITERATIONS
        ]
    print(f"the target is within {WITHIN:.0%}")
    return 0 if all(abs(each - 1) <= WITHIN for each in ratios) else 1


if __name__ == "__main__":
    sys.exit(main())
