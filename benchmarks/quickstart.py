"""Does the quick-start reach its verdicts whatever the seed, and as soon as a released one?

Usage: python benchmarks/quickstart.py [SEEDS], in a clone. Each seed has its own data, and the
times include making its reference.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pplbench

ROOT, SPEC, RELEASE = Path(__file__).absolute().parents[1], "configs/quickstart.json", "8ce11af"
LEAST_RANKED, MOST_TIME, PAIRS = 0.9, 1, 3


def seconds(checkout: Path, seed: int, out: Path) -> float:
    spec = out.with_suffix(".json")
    spec.write_text(json.dumps(json.loads((checkout / SPEC).read_text()) | {"seed": seed}))
    code = {"PYTHONPATH": f"{checkout}{os.pathsep}{checkout / 'plugins'}"}
    command = [sys.executable, "-m", "pplbench", str(spec), "--out", str(out)]
    started = time.perf_counter()
    subprocess.run(command, env=os.environ | code, cwd=out.parent, capture_output=True, check=True)
    return time.perf_counter() - started


def main(seeds: str = "10") -> int:
    ranked, caught, ratios = 0, 0, []
    with tempfile.TemporaryDirectory() as name:
        folder, release = Path(name), Path(name, "release")
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, release], check=True)
        subprocess.run(["git", "-C", release, "checkout", "--quiet", RELEASE], check=True)
        os.environ["PPLBENCH_CACHE"] = str(folder / "cache")  # So that no reference is there yet
        for checkout in (ROOT, release):  # Compiles.
            seconds(checkout, 0, folder / f"{checkout.name}-0")
        for seed in range(1, int(seeds) + 1):
            now = seconds(ROOT, seed, out := folder / f"now-{seed}")
            *chains, approximation = pplbench.load(out).rows
            ranks, error = [row["rank"] for row in chains], approximation["error"]
            ranked += all(ranks)
            caught += "biased" in approximation["flags"] and not approximation["rank"]
            print(f"seed {seed}: {now:.0f} s, ranks {ranks}, approximation off by {error:.3f}")
            if seed <= PAIRS:
                ratios.append(now / seconds(release, seed, folder / f"then-{seed}"))
    print(
        f"Of {seeds}, all NUTS were ranked in {ranked}, and the approximation caught in {caught}."
    )
    print(f"Over the time of {RELEASE}: {', '.join(f'{ratio:.2f}' for ratio in ratios)}")
    return int(ranked < LEAST_RANKED * int(seeds) or statistics.median(ratios) > MOST_TIME)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
