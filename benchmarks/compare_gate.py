"""Does `pplbench compare` pass an unchanged spec, and catch a twofold slowdown?

Each rerun makes three real runs: a base, the same again, and one that does twice as much. The
method does a fixed amount of `work`, whose time follows the machine's speed, or a fixed `wait`,
whose time does not. Usage: python benchmarks/compare_gate.py [work|wait] [RERUNS]
"""

import contextlib
import io
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import pplbench
from pplbench.cli.main import main as command

PLUGIN = Path(__file__).parents[1] / "tests" / "support" / "toy" / "plugin.py"
TRIALS, TRIAL_S = 12, 0.12
TARGET = 0.95


def work_for(seconds: float) -> int:
    started, count = time.process_time(), 10**7
    sum(range(count))
    return int(count * seconds / (time.process_time() - started))


def run(folder: Path, seed: int, infer_args: dict[str, float]) -> float:
    spec = {
        "plugins": [str(PLUGIN)],
        "model": {"class": "means"},
        "seed": seed,
        "trials": TRIALS,
        "figures": {"generate_pll": False},
        "ppls": [{"name": "toy", "inference": {"class": "exact", "infer_args": infer_args}}],
    }
    return pplbench.run(spec, out=folder, progress=False).rows[0]["infer_s"]


def gate(base: Path, new: Path) -> int:
    with contextlib.redirect_stdout(io.StringIO()):
        return command(["compare", str(base), str(new)])


def main(load: str = "work", count: str = "20") -> int:
    reruns, amount = int(count), {"work": work_for(TRIAL_S), "wait": TRIAL_S}[load]
    cases = {"unchanged, passed": (1, 0), "twice as much, caught": (2, 1)}
    results: dict[str, list[tuple[float, bool]]] = {name: [] for name in cases}
    for seed in range(reruns):
        with tempfile.TemporaryDirectory() as temporary:
            base = Path(temporary, "base")
            base_s = run(base, seed, {load: amount})
            for name, (factor, status) in cases.items():
                new = Path(temporary, str(factor))
                ratio = run(new, seed, {load: factor * amount}) / base_s
                results[name].append((ratio, gate(base, new) == status))
    print(f"{'':24}{'right':>9}{'target':>8}   time ratio: least, median, most")
    met = []
    for name, outcomes in results.items():
        ratios, right = sorted(r for r, _ in outcomes), sum(ok for _, ok in outcomes)
        met.append(right >= TARGET * reruns)
        spread = f"{ratios[0]:.2f}, {median(ratios):.2f}, {ratios[-1]:.2f}"
        print(f"{name:24}{f'{right} of {reruns}':>9}{TARGET:>8.0%}   {spread}")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
