"""Finding the environment, and reading the original's entries. Nothing here starts a worker."""

import json

import pytest

from pplbench import InputError
from pplbench.plan.plan import make_plan
from pplbench_beanmachine.locate import locate


def environment(home, version):
    record = home / f"lib/python3.10/site-packages/beanmachine-{version}.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text(f"Name: beanmachine\nVersion: {version}\n")
    (home / "bin").mkdir()
    (home / "bin/python3.10").touch(0o755)
    return home


def test_an_environment_on_the_machine_is_found(tmp_path, monkeypatch):
    ours, theirs = tmp_path / "cache", environment(tmp_path / "my envs/é 1", "0.2.0")
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    monkeypatch.setenv("PATH", str(environment(tmp_path / "old", "0.1.2") / "bin"))
    assert locate(ours) is None
    for variable, value in (("CONDA_PREFIX", theirs), ("PATH", theirs / "bin")):
        with monkeypatch.context() as patch:
            patch.setenv(variable, str(value))
            assert locate(ours).path == theirs / "bin/python3.10"
    monkeypatch.setenv("CONDA_PREFIX", str(theirs))
    assert locate(environment(ours, "0.2.0")).path == ours / "bin/python3.10"


def read(ppl, name, **infer_args):
    item = {"name": ppl, "inference": {"class": f"inference.{name}", "infer_args": infer_args}}
    plan = make_plan({"model": {"class": "n_schools"}, "iterations": 10, "ppls": [item]})
    (entry,) = plan.cases[0].entries
    return entry.method, entry.infer_args, entry.num_warmup


def test_the_originals_defaults_and_settings_carry_over():
    assert read("beanmachine", "MCMC") == ("compositional", {}, 5)
    hmc = {"algorithm": "SingleSiteHamiltonianMonteCarlo", "trajectory_length": 0.1}
    assert read("beanmachine", "MCMC", **hmc) == ("single_site_hmc", {"trajectory_length": 0.1}, 5)
    assert read("beanmachine.graph", "NMC", ignored=1) == ("nmc", {}, 0)
    by_position = {"adapt_mass_matrix": False, "multinomial_sampling": True}
    assert read("beanmachine.graph", "GlobalMCMC", z=False, a=True) == ("nuts", by_position, 5)


@pytest.mark.parametrize(
    ("ppl", "name", "infer_args", "message"),
    [
        ("beanmachine", "VI", {}, "Use inference.MCMC"),
        ("beanmachine", "MCMC", {"algorithm": "NUTS"}, "GlobalNoUTurnSampler"),
        ("beanmachine", "MCMC", {"algorithm": []}, "Choose from"),
        ("beanmachine", "MCMC", {"algorithm": "SingleSiteRandomWalk", "stepsize": 1}, "step_size"),
        ("beanmachine.graph", "MCMC", {}, "inference.GlobalMCMC"),
        ("beanmachine.graph", "GlobalMCMC", {"a": True, "b": True, "c": True}, "takes 2"),
    ],
)
def test_bad_entries_are_refused(ppl, name, infer_args, message):
    with pytest.raises(InputError, match=rf"ppls\[0\].*{message}"):
        read(ppl, name, **infer_args)


def test_each_algorithm_of_the_original_files_is_its_own_method(shared):
    methods = {}
    for file in (shared / "original-configs").glob("bm_*/*.json"):
        items = json.loads(file.read_text())["ppls"]
        for item, entry in zip(items, make_plan(file).cases[0].entries, strict=True):
            written = item["inference"].get("infer_args", {}).get("algorithm")
            methods[written or item["inference"]["class"]] = (entry.ppl.name, entry.method)
    assert len(methods) == len(set(methods.values())) == 9
