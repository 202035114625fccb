"""What the harness adds to the fits' own time over the suite `quick`, and how long that takes.

The command runs twice in processes of its own, the first time to warm the caches. A fit's own time
is that of all its attempts: what each worker timed as compiling and inference, and for each what a
bare interpreter takes to import the same modules. All the rest of the wall time is the harness's.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

SAMPLER = Path(__file__).parents[1] / "examples" / "sampler" / "mala.py"
MOST_ADDED, MOST_SECONDS = 0.25, 300
IMPORT_ROUNDS = 5


def main() -> int:
    sampler = sys.argv[1] if sys.argv[1:] else f"{SAMPLER}:sample"
    with tempfile.TemporaryDirectory() as temporary:
        for name in ("cold", "warm"):
            ledger = Path(temporary, f"{name}.jsonl")
            command = [
                __file__,
                "--noting",
                ledger,
                "suite",
                sampler,
                "--out",
                Path(temporary, name),
            ]
            wall = seconds_of([sys.executable, *map(str, command)])
        workers = [json.loads(line) for line in ledger.read_text().splitlines()]
    kinds = {worker["imports"] for worker in workers}
    importing = {
        kind: statistics.median(
            seconds_of([sys.executable, "-c", kind]) for _ in range(IMPORT_ROUNDS)
        )
        for kind in kinds
    }
    parts = {key: sum(worker[key] for worker in workers) for key in ("compiling", "inference")}
    parts["imports"] = sum(importing[worker["imports"]] for worker in workers)
    added = wall / sum(parts.values()) - 1
    print(f"{len(workers)} workers: " + ", ".join(f"{k} {v:.1f} s" for k, v in parts.items()))
    print(f"the harness adds {added:.1%} (target: at most {MOST_ADDED:.0%})")
    print(f"the command takes {wall:.0f} s (target: at most {MOST_SECONDS} s)")
    return 0 if added <= MOST_ADDED and wall <= MOST_SECONDS else 1


def seconds_of(command: list[str]) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - started


def noting(ledger: Path, arguments: list[str]) -> int:
    """The command, with a line about each worker: a run keeps only a fit's last attempt."""
    from pplbench.cli.main import main as command
    from pplbench.execution.executor import LocalExecutor
    from pplbench.worker.files import load_outline

    run = LocalExecutor.run

    def noted(executor: Any, request: Any, inputs: Path, results: Path, watch: Any) -> Any:
        outcome = run(executor, request, inputs, results, watch)
        trials = [load_outline(results / f"trial-{number}.npz") for number in request.seeds]
        names = [
            code.name.partition(":")[0] for code in request.code.values() if not code.loose_file
        ]
        line = {
            "compiling": trials[0]["compile_s"] + sum(trial["jit_s"] for trial in trials),
            "inference": sum(trial["infer_s"] for trial in trials),
            # Python's orderly exit is no import, so the bare one skips it.
            "imports": f"import os, {', '.join(sorted(set(names)))}; os._exit(0)",
        }
        with ledger.open("a") as file:
            print(json.dumps(line), file=file)
        return outcome

    LocalExecutor.run = noted  # type: ignore[assignment]
    return command(arguments)


if __name__ == "__main__":
    sys.exit(noting(Path(sys.argv[2]), sys.argv[3:]) if "--noting" in sys.argv else main())
