"""The manual's examples and tables, as they are written."""

import re
from pathlib import Path

import numpy as np
from scipy.linalg import solve_discrete_lyapunov

from pplbench.worker.own_sampler import OwnSampler
from tests.plugins.ppl_contract import trial
from tests.plugins.samplers.stand_in import (
    DATA,
    PRECISION,
    SAMPLERS,
    SD,
    InC,
    defaults,
    holds,
    settings_of,
)

DOCS = Path(__file__).parents[3] / "docs"


def defined_under(heading):
    section = (DOCS / "extending/sampler.md").read_text().partition(f"\n## {heading}\n")[2]
    names = {}
    exec(re.search(r"```python\n(.*?)```", section, re.S)[1], names)
    return names


def test_the_class_that_compiles_first(compilations):
    (record,) = defined_under("A name")["pplbench_samplers"]()
    langevin, step = defined_under("Compile first")[record.code.partition(":")[2]], 0.7
    sampler = OwnSampler(None, settings_of(500, 20_000, {"step": step}), InC, langevin)
    sampler.compile(DATA)
    compilations.clear()
    result = trial(sampler, DATA, 1)
    assert (compilations, result["gradients"]) == ([], 20_500)
    # Without a Metropolis correction it is an autoregression, which is too wide.
    decay = np.eye(3) - step**2 / 2 * PRECISION
    sd = np.sqrt(solve_discrete_lyapunov(decay, step**2 * np.eye(3)).diagonal())
    assert holds(result["values"]["x"], DATA["mean"], sd)
    assert not holds(result["values"]["x"], DATA["mean"], SD)


def test_the_table_of_settings_has_every_default():
    section = (DOCS / "samplers.md").read_text().partition("\n## Settings\n")[2]
    rows = re.findall(r"^\| (?:`(\w+)` )?\| `(\w+)` \| `?([\w.]+)`? \|", section, re.M)
    listed = {}
    for name, setting, default in rows:
        if name:
            settings = listed[name] = {}
        settings[setting] = default
    assert listed == {
        name: {key: str(value).lower().removesuffix(".0") for key, value in defaults(name).items()}
        for name in SAMPLERS
    }
