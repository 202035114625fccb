"""Does `pplbench compare` pass unchanged runs and catch regressions, on real processes?

Usage: python benchmarks/compare_gate.py [paired|gradients|strict] [RERUNS]
"""

import contextlib
import io
import json
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pplbench
from pplbench.cli.main import main as command

TOY = Path(__file__).parents[1] / "tests" / "support" / "toy" / "plugin.py"
TARGET = 0.95
NORMAL = "parameters { vector[3] x; } model { x ~ std_normal(); }"
HMC = """
import numpy as np

def sample(target, *, num_warmup, num_draws, seed, waste=0.0):
    rng, x, draws = np.random.default_rng(seed), target.initial_point, []
    logp, grad = target.log_density_and_gradient(x)
    for _ in range(num_warmup + num_draws):
        y, g, p = x, grad, rng.normal(size=x.size)
        energy = p @ p / 2 - logp
        for _ in range(rng.integers(2, 5)):
            y = y + 0.5 * (p := p + 0.25 * g)
            for _ in range(1 + (rng.random() < waste)):
                logp_y, g = target.log_density_and_gradient(y)
            p = p + 0.25 * g
        if energy - (p @ p / 2 - logp_y) > -rng.exponential():
            x, logp, grad = y, logp_y, g
        draws.append(x)
    return np.array(draws[num_warmup:])
"""

Verdicts = Iterator[tuple[str, bool]]
"""Each case's name, and whether the gate got it right."""


def run(folder: Path, spec: dict[str, Any]) -> Path:
    pplbench.run({"figures": {"generate_pll": False}} | spec, out=folder, progress=False)
    return folder


def toy(seed: int, trials: int, **entries: dict[str, float]) -> dict[str, Any]:
    """Exact draws, which take a fixed amount of `work` or a fixed `wait`."""
    ppls = [
        {"name": "toy", "inference": {"infer_args": args}, "legend": {"name": label}}
        for label, args in entries.items()
    ]
    sizes = {"trials": trials, "iterations": 2000, "num_warmup": 0, "seed": seed}
    return {"plugins": [str(TOY)], "model": {"class": "means", "seed": 0}, "ppls": ppls, **sizes}


def gate(*arguments: object) -> tuple[int, str]:
    with contextlib.redirect_stdout(io.StringIO()) as said:
        return command(["compare", *map(str, arguments)]), said.getvalue()


def paired(folder: Path, seed: int) -> Verdicts:
    started, count = time.process_time(), 10**7
    sum(range(count))
    work = int(count * 0.1 / (time.process_time() - started))
    spec = toy(seed, 60, base={"work": work}, same={"work": work}, more={"work": int(1.3 * work)})
    pair = run(folder / "run", spec | {"interleave": True}), "--base", "base", "--new"
    for limit in (["--max-slowdown", 1.1], ["--strict", "--max-slowdown", 1.2]):
        options = " ".join(map(str, limit))
        yield f"{options}: unchanged", gate(*pair, "same", *limit)[0] == 0
        yield f"{options}: 30% more computing", gate(*pair, "more", *limit)[0] == 1


def gradients(folder: Path, seed: int) -> Verdicts:
    (folder / "normal.stan").write_text(NORMAL)
    (folder / "hmc.py").write_text(HMC)

    def hmc(number: int, waste: float) -> Path:
        sampler = f"{folder}/hmc.py:sample"
        inference = {"class": sampler, "backend": "stanli", "infer_args": {"waste": waste}}
        entry = {"name": "stan", "program": f"{folder}/normal.stan", "inference": inference}
        sizes = {"trials": 12, "iterations": 1600, "num_warmup": 100, "seed": 3 * seed + number}
        out = run(folder / str(number), {"model": {"class": "custom"}, "ppls": [entry], **sizes})
        [row] = json.loads((out / "summary.json").read_text())["results"]
        assert min(row[f"ess_{kind}"]["min"] for kind in ("bulk", "tail", "variance")) > 10_000
        return out

    base, same, more = hmc(0, 0), hmc(1, 0), hmc(2, 0.3)
    for name, new in {"unchanged": same, "30% more gradients": more}.items():
        caught = "more gradients" in gate(base, new, "--max-slowdown", 1.1)[1]
        yield f"--max-slowdown 1.1: {name}", caught == (new is more)


def strict(folder: Path, seed: int) -> Verdicts:
    """The method waits, since two runs of one that computes would need a steady machine."""
    usual = {"wait": 0.1}
    gates = {
        (12, "--strict --max-slowdown 1.25 --max-error 0.002"): {
            "unchanged": usual,
            "30% slower": {"wait": 0.13},
            "30% more gradients": usual | {"gradients": 1.3},
            "8% more variance": usual | {"spread": 1.08**0.5},
        },
        (2, "--strict --max-slowdown 3"): {"unchanged": usual, "24 times slower": {"wait": 2.4}},
    }
    for (trials, options), changes in gates.items():
        base = run(folder / str(trials), toy(2 * seed, trials, a=usual))
        for name, args in changes.items():
            new = run(folder / f"{trials} {name}", toy(2 * seed + 1, trials, a=args))
            status = gate(base, new, *options.split())[0]
            yield f"{options}, {trials} trials: {name}", status == (name != "unchanged")


def main(kind: str = "paired", count: str = "20") -> int:
    rerun = {"paired": paired, "gradients": gradients, "strict": strict}[kind]
    reruns, started, right = int(count), time.monotonic(), Counter[str]()
    for seed in range(reruns):
        with tempfile.TemporaryDirectory() as folder:
            for name, correct in rerun(Path(folder), seed):
                right[name] += correct
    for name, number in right.items():
        print(f"{number} of {reruns} right (target {TARGET:.0%})   {name}")
    print(f"A rerun took {(time.monotonic() - started) / reruns:.0f} s.")
    return int(min(right.values()) < TARGET * reruns)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
