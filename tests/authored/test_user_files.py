"""Users' files are found where they lie, here and on a cluster, and their edits are noticed."""

import json
from pathlib import Path

import pytest

import pplbench
from tests.authored.writing import custom, edited
from tests.support.harness import trial_files, two_worker_cluster

SAMPLER = """
from pathlib import Path
import numpy as np

def sample(target, *, num_warmup, num_draws, seed, table):
    name = "".join(["shi", "ft"])  # No search of the source could find this file.
    shift = float((Path(__file__).parent / "tuning" / f"{name}.txt").read_text())
    noise = np.random.default_rng(seed).normal(0, 1e-3, (num_draws, target.dim))
    return (shift + float(Path(table).read_text()) + noise) / 2
"""


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with two_worker_cluster(tmp_path_factory.mktemp("dask")) as client:
        yield client


@pytest.mark.parametrize("where", ["here", "on a cluster"])
@pytest.mark.parametrize("table", ["relative", "absolute"])
def test_a_sampler_finds_its_files_and_runs_again_when_they_change(
    request, tmp_path, planted_spec, where, table
):
    client = request.getfixturevalue("client") if where != "here" else None
    (tmp_path / "code/tuning").mkdir(parents=True)
    (tmp_path / "code/mine.py").write_text(SAMPLER)
    (shift := tmp_path / "code/tuning/shift.txt").write_text("1")
    (file := tmp_path / "table.txt").write_text("10")
    given = {"table": "table.txt" if table == "relative" else str(file)}
    inference = {"class": "code/mine.py:sample", "infer_args": given}
    spec = planted_spec(mine=("right", inference)) | {"trials": 1, "iterations": 20}
    (tmp_path / "spec.json").write_text(json.dumps(spec))

    def mean():
        run = pplbench.run(tmp_path / "spec.json", tmp_path / "out", client=client)
        assert run.rows[0]["status"] == "ok", run.rows[0]["message"]
        return round(float(run.posterior("mine")["mu"].mean()))

    assert mean() == 11
    before = trial_files(tmp_path / "out")
    (tmp_path / "code/notes.txt").write_text("No sampler reads this.")
    assert mean() == 11 and trial_files(tmp_path / "out") == before
    shift.write_text("2")
    assert mean() == 12
    file.write_text("20")
    assert mean() == 22


@pytest.mark.ppl
@pytest.mark.parametrize("where", ["here", "on a cluster"])
def test_an_included_file_decides_the_trials_and_the_reference(request, here, where):
    client = request.getfixturevalue("client") if where != "here" else None
    Path("../common").mkdir()
    prior = Path("../common/prior.stan")
    here(model_stan=edited("noncentred.stan", "  mu ~ normal(0, 5);", f"#include {prior}"))
    spec = custom("model.stan", iterations=1000, reference={"auto": {"draws": 5000}})
    for centre in (0, 50):
        prior.write_text(f"mu ~ normal({centre}, 0.1);\n")
        run = pplbench.run(spec, "out", client=client)
        assert run.posterior("stan-nuts-model")["mu"].mean() == pytest.approx(centre, abs=0.1)
        assert run.rows[0]["error"] < 0.05


@pytest.mark.ppl
def test_a_program_that_loads_its_own_data_runs_again_when_they_change(here):
    here(
        loading_py="import numpy as np, numpyro, numpyro.distributions as d\n"
        "y = np.loadtxt('y.csv')\n"
        "def model():\n"
        "    numpyro.sample('y', d.Normal(numpyro.sample('mu', d.Normal(0, 99)), 0.1), obs=y)\n"
    )
    entry = {"name": "numpyro", "program": "loading.py:model"}
    spec, digests = custom(entry, data=None, trials=1, iterations=300), set()
    for value in (3, 7):
        here(y_csv=f"{value}\n{value}\n")
        run = pplbench.run(spec, "out")
        assert round(float(run.posterior("numpyro-nuts-loading-model")["mu"].mean())) == value
        digests.add(run.rows[0]["data"])
    assert len(digests) == 2
    assert not Path("__pycache__").exists()


@pytest.mark.ppl
def test_a_sampler_may_compute_with_jax_as_it_is_imported(run_spec, here):
    here(
        early_py="import jax, numpy as np\n"
        "jax.jit(lambda x: x @ x)(np.ones((50, 50)))\n"
        "def sample(target, *, num_warmup, num_draws, seed):\n"
        "    return np.random.default_rng(seed).normal(size=(num_draws, target.dim))\n"
    )
    inference = {"class": "early.py:sample", "backend": "stanli"}
    entry = {"name": "stan", "program": "noncentred.stan", "inference": inference}
    assert run_spec(custom(entry, iterations=20)).rows[0]["num_draws"] == 10
