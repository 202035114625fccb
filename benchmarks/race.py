"""Does `pplbench race` keep to its time, and is its winner right?

Usage: python benchmarks/race.py [MINUTES] [NAME...], or python benchmarks/race.py ties [RACES]
"""

import contextlib
import json
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import pplbench
from pplbench.execution.executor import LocalExecutor
from pplbench.plan.field import Entrant, Stable
from pplbench.records.race import Race
from pplbench.store.folder import RunFolder
from pplbench.workflows.race.lineup import Lineup, opening_plan
from pplbench.workflows.race.rounds import race

EXAMPLES = Path(__file__).absolute().parents[1] / "examples"
SCHOOLS, REGRESSION = EXAMPLES / "eight_schools", f"{EXAMPLES}/race/regression.stan"
MOST_TIME, LEAST_GAIN, LEAST_TIES = 1.3, 3, 0.9
NUMPYRO = """
import numpyro
import numpyro.distributions as dist

def model(X, y):
    alpha = numpyro.sample("alpha", dist.Normal(0, 10))
    beta = numpyro.sample("beta", dist.Normal(0, 10).expand([X.shape[1]]))
    sigma = numpyro.sample("sigma", dist.Exponential(1))
    numpyro.sample("y", dist.Normal(alpha + X @ beta, sigma), obs=y)
"""
# Each program, its data, and the Stan program whose long run judges the winner
RACES = {
    "centred": (f"{SCHOOLS}/centred.stan", f"{SCHOOLS}/schools.json", f"{SCHOOLS}/noncentred.stan"),
    "correlated": (REGRESSION, f"{EXAMPLES}/race/data.json", REGRESSION),
    "ordinary": (REGRESSION, "ordinary.json", REGRESSION),
    "pymc": (
        f"{SCHOOLS}/schools.py:build",
        f"{SCHOOLS}/schools.json",
        f"{SCHOOLS}/noncentred.stan",
    ),
    "numpyro": ("regression.py", "ordinary.json", REGRESSION),
}


def write_inputs() -> None:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 8))
    y = 1 + x @ rng.normal(size=8) + rng.normal(size=200)
    data = {"N": 200, "K": 8, "X": x.tolist(), "y": y.tolist()}
    Path("ordinary.json").write_text(json.dumps(data))
    Path("regression.py").write_text(NUMPYRO)


def raced(program: str, data: str, minutes: float, out: str, seed: int = 0) -> tuple[Race, float]:
    """With its wall time after reading the program, less that of compiling."""
    lineup = Lineup(opening_plan([program], data, seed), executor := LocalExecutor())
    started = time.monotonic()
    ran = race(lineup, minutes, RunFolder(Path(out)), executor, "least")
    return ran, time.monotonic() - started - ran.compiling_s


def long_run(out: str, label: str, judge: str) -> dict[str, Any]:
    """The entry's row in an ordinary run, with other seeds and another reference."""
    final = pplbench.load(out).spec
    [entry] = [item for item in final["ppls"] if item["legend"]["name"] == label]
    stan = {"name": "stan", "program": judge, "inference": {"backend": "stanli"}}
    spec = {
        "model": final["model"],
        "reference": {"auto": {"name": "stan", "backend": "stanli", "draws": 25_000}},
        "ppls": [stan | {"legend": {"name": "judge"}}, entry | {"budget": 60}],
        "iterations": 11_000,
        "num_warmup": 1000,
        "seed": 12345,
    }
    return pplbench.run(spec, f"{out}-long", only=label, progress=False).rows[-1]


def races(minutes: float, names: list[str]) -> bool:
    held = True
    for name in names or RACES:
        program, data, judge = RACES[name]
        ran, seconds = raced(program, data, minutes, name)
        answer = ran.answer
        assert answer and answer.winner, answer
        row, ratio = long_run(name, answer.winner, judge), seconds / 60 / minutes
        most = row["accuracy"]["most_error"]
        print(f"\n{name}", *answer.sentences, answer.code, sep="\n")
        print(f"{ratio:.2f} of its minutes, and {ran.compiling_s:.0f} s of compiling")
        print(f"A long run's error is {row['error']:.4f}, and at most {most:.4f}", flush=True)
        gain = answer.margin and (answer.margin.value or answer.margin.low)
        held &= ratio <= MOST_TIME and most < 0.01 and bool(row["rank"])
        held &= name != "correlated" or (gain or 0) >= LEAST_GAIN
    return held


def ties(count: int) -> bool:
    """Of ten copies of one NUTS."""

    def default(stable: Stable) -> Entrant:
        [method] = [m for m in stable.entry.candidates if m.backend == "stanli"]
        return Entrant("stan-nuts", "stan", REGRESSION, method)

    def copies(stable: Stable, *_: object) -> list[Entrant]:
        return [stable.default, *(replace(stable.default, label=f"copy-{n}") for n in range(9))]

    tied = 0
    with patch.multiple(
        Stable, default=property(default), entrants=copies, probes=lambda s: [s.default]
    ):
        for seed in range(count):
            answer = raced(REGRESSION, "ordinary.json", 1, f"tie-{seed}", seed)[0].answer
            assert answer
            tied += answer.winner == answer.default and bool(answer.tied)
            print(answer.sentences[0], flush=True)
    print(f"{tied} of {count} races ended in a tie (target {LEAST_TIES:.0%}).")
    return tied >= LEAST_TIES * count


def main(first: str = "5", *rest: str) -> int:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_inputs()
        if first == "ties":
            return int(not ties(int(rest[0]) if rest else 20))
        return int(not races(float(first), list(rest)))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
