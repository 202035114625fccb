"""Recipes run without pplbench, and their draws follow the posterior."""

import json

import numpy as np
import pytest

from tests.recipes.running import DATA, POSTERIOR, misses, recipe, run

pytestmark = [pytest.mark.ppl, pytest.mark.usefixtures("folder")]

SAMPLERS = ["walnuts", "blackjax_nuts", "mclmc", "adjusted_mclmc"]
QUICK = {
    "stan-nuts-stanli-dense_e-0.95",
    "stan-nutpie-stanli-low_rank",
    "stan-walnuts-stanli",
    "stan-blackjax_nuts-stanli",
    "numpyro-nuts-1",
    "jags-gibbs",
}


def case(ppl, method, backend=None, compile_args=None, **infer_args):
    inference = {"class": method, "infer_args": infer_args, "compile_args": compile_args or {}}
    inference |= {"backend": backend} if backend else {}
    words = [ppl, method, backend, *(compile_args or {}).values(), *infer_args.values()]
    name = "-".join(str(word) for word in words if word)
    return pytest.param(ppl, inference, id=name, marks=[pytest.mark.slow] * (name not in QUICK))


CHAINS = [
    case("stan", "nuts", "stanli", metric="dense_e", adapt_delta=0.95),
    case("stan", "nuts", "cmdstan", metric="dense_e", adapt_delta=0.95, init_radius=1),
    case("stan", "nuts", "pystan", metric="diag_e", adapt_delta=0.95),
    case("stan", "nutpie", "stanli", adaptation="low_rank"),
    *(case("stan", sampler, "stanli") for sampler in [*SAMPLERS, "nutpie", "emcee"]),
    case("stan", "adjusted_mclmc", "stanli", integration_steps=2),
    case("pymc", "nuts"),
    case("pymc", "nuts", None, {"mode": "numba"}, init="jitter+adapt_full", target_accept=0.95),
    case("pymc", "nuts", None, {"mode": "JAX"}, max_treedepth=8),
    case("pymc", "nutpie", adaptation="low_rank", target_accept=0.9),
    *(case("pymc", method) for method in [*SAMPLERS, "hmc", "slice"]),
    case("numpyro", "nuts", dense_mass=True, thinning=2),
    case("numpyro", "nuts", init_radius=1),
    case("numpyro", "blackjax_nuts", dense_mass=True),
    case("numpyro", "nutpie", adaptation="draw_diag"),
    *(case("numpyro", sampler) for sampler in ("walnuts", "mclmc", "adjusted_mclmc")),
    case("pyro", "nuts", None, {"jit": True}, full_mass=True, init_radius=1),
    case("pyro", "nutpie", None, {"jit": True}),
    case("pyro", "blackjax_nuts", None, {"jit": True}),
    case("jags", "gibbs"),
]


@pytest.mark.parametrize(("ppl", "inference"), CHAINS)
def test_chains(tmp_path, ppl, inference):
    count = 4000 if inference["class"] == "emcee" else 800
    draws = run(recipe(tmp_path, ppl, inference, iterations=500 + count, num_warmup=500), tmp_path)
    assert (draws["b"].shape, draws["b"].dtype) == ((2, count, 2, 3), np.float64)
    assert not np.array_equal(*draws["rate"])
    assert misses(draws, bias=0.05 * (inference["class"] == "mclmc")) == set()


@pytest.mark.parametrize(
    ("ppl", "inference"), [case("pymc", "metropolis"), case("pymc", "de_metropolis_z")]
)
def test_random_walks(tmp_path, ppl, inference):
    assert not misses(run(recipe(tmp_path, ppl, inference, iterations=12_000), tmp_path))


@pytest.mark.slow
def test_stans_approximations(tmp_path, folder):
    """In a folder that make can name, where one compilation serves them all."""
    plain = folder.rename(tmp_path / "plain")
    for method in ("meanfield", "fullrank", "pathfinder", "laplace"):
        script = recipe(tmp_path, "stan", {"class": method}, folder=plain, iterations=2000)
        draws = run(script, tmp_path)
        assert draws["b"].shape == (1, 2000, 2, 3)
        assert misses(draws, bias=0.4) == set()


@pytest.mark.parametrize(
    ("ppl", "inference"),
    [
        case("pymc", "fullrank"),
        case("numpyro", "meanfield"),
        case("numpyro", "pathfinder"),
        case("pyro", "fullrank", steps=1500),
    ],
)
def test_approximations(tmp_path, ppl, inference):
    draws = run(recipe(tmp_path, ppl, inference, iterations=2000), tmp_path)
    assert draws["b"].shape == (1, 2000, 2, 3)
    assert misses(draws, bias=0.4) == set()


@pytest.mark.parametrize(
    ("ppl", "inference"),
    [case("pymc", "gibbs", transit_p=0.7), case("numpyro", "gibbs", modified=True)],
)
def test_discrete_parameters(tmp_path, ppl, inference):
    entry = {"program": f"in_{ppl}.py:discrete"}
    draws = run(recipe(tmp_path, ppl, inference, entry=entry, iterations=2000), tmp_path)
    chance = 0.3 * np.e / (0.3 * np.e + 0.7)
    switch = {"switch": (chance, np.sqrt(chance * (1 - chance)))}
    assert misses(draws, POSTERIOR | switch) == set()


@pytest.mark.slow
def test_a_model_that_a_handler_wraps(tmp_path):
    script = recipe(tmp_path, "numpyro", {}, entry={"program": "in_numpyro.py:wrapped"}, trials=4)
    assert not misses(run(script, tmp_path))


@pytest.mark.slow
def test_a_support_that_depends_on_a_parameter(tmp_path):
    entry = {"program": "in_numpyro.py:bounded"}
    draws = run(recipe(tmp_path, "numpyro", {}, entry=entry, data=None, trials=4), tmp_path)
    half_normal = (np.sqrt(2 / np.pi), np.sqrt(1 - 2 / np.pi))
    assert not misses({"gap": draws["top"] - draws["below"]}, {"gap": half_normal})


@pytest.mark.slow
def test_a_pymc_model_that_reads_its_own_data(tmp_path, folder):
    with (folder / "in_pymc.py").open("a") as file:
        file.write("import json, numpy\ndata = json.load(open('data.json'))\n")
        file.write("built = model(*map(numpy.array, list(data.values())[:5]))\n")
    script = recipe(tmp_path, "pymc", {}, entry={"program": "in_pymc.py:built"}, trials=4)
    assert not misses(run(script, tmp_path))


def test_npz_and_an_include(tmp_path, folder):
    np.savez(folder / "data.npz", **DATA)
    (folder / "model.stan").rename(folder / "part.stan")
    (folder / "model.stan").write_text("#include part.stan\n")
    script = recipe(tmp_path, "stan", {"backend": "stanli"}, data="data.npz", trials=4)
    assert not misses(run(script, tmp_path))


def test_data_that_stan_would_not_read_itself(tmp_path, folder):
    code = (folder / "model.stan").read_text()
    more = "// A title, and some labels.\ndata {\n  array[2] int flags;\n  real<lower=1e300> far;"
    (folder / "model.stan").write_text(code.replace("data {", more))
    odd = {"flags": [True, False], "far": "Inf", "title": "Mine", "labels": ["a", "b"]}
    (folder / "data.json").write_text(json.dumps(DATA | odd))
    assert not misses(run(recipe(tmp_path, "stan", {"backend": "stanli"}, trials=4), tmp_path))


def test_the_check_rejects_other_data(tmp_path, folder):
    script = recipe(tmp_path, "stan", {"backend": "stanli"}, trials=4)
    (folder / "data.json").write_text(json.dumps(DATA | {"counts": [3, 7, 7]}))
    assert misses(run(script, tmp_path)) == {"rate"}
