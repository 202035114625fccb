"""One conjugate model in every language, and a way to run its recipes as a user would."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from pplbench import Variable
from pplbench.execution.tools import locate
from pplbench.plan.plan import make_plan
from pplbench.plan.recipes import recipe_for

FOLDER = 'it\'s "my" {models} $HOME'
PROGRAMS = {
    "stan": "model.stan",
    "jags": "model.bug",
    **{ppl: f"in_{ppl}.py:model" for ppl in ("pymc", "numpyro", "pyro")},
}
DATA = {
    "y": [[-3.0, 0.5, 8.0], [4.0, -6.0, -20.0]],
    "sd_y": [1, 2, 3],
    "group": [1, 2, 2, 2],
    "w": [-2.0, 1.0, 2.0, 3.0],
    "counts": [3, 7, 5],
    "unused": 1,
}
_PRECISION = 1 + np.ones((2, 1)) / np.square(DATA["sd_y"])
POSTERIOR = {
    "b": ((0.5 + DATA["y"] / np.square(DATA["sd_y"])) / _PRECISION, _PRECISION**-0.5),
    "a": (np.array([-1, 1.5]), np.array([2, 4]) ** -0.5),
    "rate": (np.array(17 / 4), np.array(17**0.5 / 4)),
}
"""Each variable's mean and sd."""

_WITHOUT_PPLBENCH = """
import pickle, runpy, sys
import numpy as np

class Refusal:
    def find_spec(self, name, *_):
        if name.startswith("pplbench"):
            raise ImportError(name)

sys.meta_path.insert(0, Refusal())
kept = runpy.run_path("run.py", run_name="__main__")[sys.argv[1]]
with open(sys.argv[2], "wb") as file:
    pickle.dump(dict(kept) if sys.argv[1] == "data" else {k: np.array(kept[k]) for k in kept}, file)
"""


def lay_out(working):
    folder = shutil.copytree(Path(__file__).with_name("files"), working / FOLDER)
    (folder / "data.json").write_text(json.dumps(DATA))
    return folder


def recipe(working, ppl, inference, *, data="data.json", entry=None, folder=FOLDER, **keys):
    """For the files that `lay_out` wrote."""
    spec = {
        "model": {"class": "custom"} | ({"data": {"path": data}} if data else {}),
        "ppls": [{"name": ppl, "program": PROGRAMS[ppl], "inference": inference} | (entry or {})],
        "iterations": 1300,
        "trials": 2,
    } | keys
    plan = make_plan(spec, working / folder)
    [fit] = plan.fits()
    for tool in fit.entry.candidates[0].tools:
        if not locate(tool):
            pytest.skip(f"{tool.name} is not installed")
    variables = {
        name: Variable({f"{name}_{axis}": size for axis, size in enumerate(mean.shape)})
        for name, (mean, _) in POSTERIOR.items()
    }
    return recipe_for(fit, inference.get("backend"), working, variables, plan.catalogue, locate)


def run(script, working, name="draws"):
    """What the script leaves under that name, in a fresh process that cannot import pplbench."""
    print(script)
    (working / "run.py").write_text(script)
    kept = working / "kept.pickle"
    subprocess.run(
        [sys.executable, "-c", _WITHOUT_PPLBENCH, name, kept],
        cwd=working,
        check=True,
        timeout=900,
    )
    return np.load(kept, allow_pickle=True)


def misses(draws, posterior=POSTERIOR, bias=0.0):
    """The variables whose mean or variance is off by over `bias` and 5 standard errors.

    The errors come from 40 batch means. A chain too slow to show half an sd misses too.
    """
    missed = set()
    for name, (mean, sd) in posterior.items():
        assert draws[name].shape[2:] == np.shape(mean)
        z = ((draws[name] - mean) / sd).reshape(40, -1, *np.shape(mean))
        for moment in (z, (z**2 - 1) / 2):
            batches = moment.mean(axis=1)
            error = batches.std(axis=0, ddof=1) / 40**0.5
            if not np.all((abs(batches.mean(axis=0)) < bias + 5 * error) & (error < 0.12)):
                missed.add(name)
    return missed
