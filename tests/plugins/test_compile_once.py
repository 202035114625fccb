import pytest

from pplbench.execution.cache import cache_folder


@pytest.mark.slow
@pytest.mark.ppl
@pytest.mark.parametrize("ppl", ["stan", "pymc", "numpyro"])
def test_one_compiled_program_serves_every_case(run_spec, tmp_path, monkeypatch, ppl):
    (tmp_path / "tools").symlink_to(cache_folder("tools"))
    monkeypatch.setenv("PPLBENCH_CACHE", str(tmp_path))
    spec = {
        "model": {"class": "logistic_regression"},
        "iterations": 100,
        "trials": 1,
        "ppls": [{"name": ppl, "inference": {"class": "nuts"}}],
        # Other data of one shape, then of another, which only JAX compiles for.
        "sweep": {"model.args": [{"n": 100, "k": 2, "rho": rho} for rho in (0.3, 1)]},
    }
    spec["sweep"]["model.args"].append({"n": 140, "k": 2, "rho": 0.3})
    rows = run_spec(spec).rows
    assert len({row["data"] for row in rows}) == 3
    assert [row["compile_cached"] for row in rows] == [False, True, ppl != "numpyro"]
