"""Posteriors of a real clone, under Stan's NUTS and under samplers that need only a target."""

import json
from pathlib import Path

import pytest

import pplbench

pytestmark = pytest.mark.ppl

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs/posteriordb.md").read_text()
WITH_REFERENCE = [
    "arK-arK",
    "bball_drive_event_0-hmm_drive_0",
    "earnings-logearn_interaction_z",
    "eight_schools-eight_schools_noncentered",
    "garch-garch11",
    "gp_pois_regr-gp_pois_regr",
    "kidiq_with_mom_work-kidscore_interaction_z",
    "low_dim_gauss_mix-low_dim_gauss_mix",
    "mesquite-logmesquite",
    "sblri-blr",
]
WRONG_DIMENSIONS = ["rats_data-rats_model", "wells_data-wells_interaction_c_model"]
COMPILED = [
    *WITH_REFERENCE,
    *WRONG_DIMENSIONS,
    "diamonds-diamonds",
    "nes1972-nes",
    "one_comp_mm_elim_abs-one_comp_mm_elim_abs",
]
SHORT_CLIMB = """
import numpy as np

def sample(target, *, num_warmup, num_draws, seed):
    value, gradient = target.log_density_and_gradient(target.initial_point)
    assert np.isfinite(value) and np.isfinite(gradient).all() and gradient.any()
    step = 1e-6 * gradient / np.linalg.norm(gradient)
    return target.initial_point + np.arange(num_draws)[:, None] * step
"""


@pytest.fixture(scope="module")
def clone(shared):
    return shared / "data/posteriordb-clone/posterior_database"


def _spec(clone, posterior, backend, *methods, **keys):
    return {
        "model": {"class": "posteriordb", "args": {"path": str(clone), "posterior": posterior}},
        "ppls": [{"name": "stan", "inference": {"class": m, "backend": backend}} for m in methods],
        "figures": {"generate_pll": False},
        **keys,
    }


def _fault(clone, posterior, backend, folder):
    """Why a short run on the target gives no finite gradient or no draws, if it does not."""
    (sampler := folder / "climb.py").write_text(SHORT_CLIMB)
    spec = _spec(clone, posterior, backend, f"{sampler}:sample", iterations=16, trials=1)
    try:
        run = pplbench.run(spec, folder / posterior, progress=False)
    except pplbench.InputError as error:
        return str(error)
    [row] = run.rows
    if row["status"] != "ok":
        return row["message"]
    draws = run.posterior(row["label"])
    assert row["backend"] == backend and (draws.sizes["chain"], draws.sizes["draw"]) == (1, 8)
    return "Its draws are not finite." if "non_finite" in row["flags"] else None


def test_shapes_come_from_stan_where_the_database_is_wrong(run_spec, clone):
    name = WRONG_DIMENSIONS[1]
    listed = json.loads((clone / f"posteriors/{name}.json").read_text())["dimensions"]
    run = run_spec(_spec(clone, name, "stanli", "nuts", iterations=100, trials=1))
    draws = run.posterior("stan-nuts")
    assert (listed["beta"], draws["beta"].shape) == (2, (1, 50, 3))


def test_a_port_runs_against_the_posteriors_data_and_reference(run_spec, clone, tmp_path):
    port = """
import numpyro
import numpyro.distributions as dist

def model(J, y, sigma, scale=5):
    mu = numpyro.sample("mu", dist.Normal(0, scale))
    tau = numpyro.sample("tau", dist.HalfCauchy(5))
    eta = numpyro.sample("eta", dist.Normal().expand([J]))
    theta = numpyro.deterministic("theta", mu + tau * eta)
    numpyro.sample("y", dist.Normal(theta, sigma), obs=y)

def wrong(J, y, sigma):
    model(J, y, sigma, scale=1)
"""
    (tmp_path / "port.py").write_text(port)
    spec = _spec(clone, "eight_schools-eight_schools_noncentered", "stanli", "nuts")
    spec["ppls"] += [
        {"name": "numpyro", "program": f"{tmp_path}/port.py:{name}"} for name in ("model", "wrong")
    ]
    _, right, wrong = run_spec(spec).rows
    assert right["same_model"]["status"] == "same" and right["error"] < 0.01
    assert wrong["same_model"]["variable"] == "mu" and "biased" in wrong["flags"]


@pytest.mark.slow
def test_every_posterior_runs_without_a_compiler_or_is_in_the_manual(clone, tmp_path):
    names = sorted(file.stem for file in clone.glob("posteriors/*.json"))
    faults = {name: why for name in names if (why := _fault(clone, name, "stanli", tmp_path))}
    print(f"{len(names) - len(faults)} of {len(names)} run.", *faults.items(), sep="\n")
    assert len(names) == 120
    assert set(faults) == {name for name in names if f"| `{name}`" in PAGE}


@pytest.mark.slow
@pytest.mark.parametrize("name", COMPILED)
def test_a_posterior_runs_on_the_compiled_target(clone, tmp_path, name):
    assert _fault(clone, name, "cmdstan", tmp_path) is None


@pytest.mark.slow
def test_four_samplers_match_ten_references(run_spec, clone):
    methods = ["nutpie", "walnuts", "blackjax_nuts", f"{ROOT}/examples/sampler/mala.py:sample"]
    rows = []
    for name in WITH_REFERENCE:
        for method, iterations in zip(methods, (3000, 6000, 3000, 30_000), strict=True):
            spec = _spec(clone, name, "stanli", method, iterations=iterations, timeout=1200)
            [row] = run_spec(spec).rows
            print(name, row["label"], row["flags"], f"error {row['error']:.4f}")
            rows.append(row)
    converged = [row for row in rows if not {"not_converged", "stuck"} & set(row["flags"])]
    biased = [row for row in converged if "biased" in row["flags"]]
    print(f"{len(converged)} of {len(rows)} fits converged, and {len(biased)} of those are biased.")
    assert len(converged) >= 28 and len(biased) <= 1
