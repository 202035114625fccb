"""`models` and `suite` in a spec, and the spec that the command writes."""

import jsonschema
import pytest

from pplbench import InputError
from pplbench.plan.plan import make_plan
from pplbench.plan.suite_spec import Wishes, suite_spec
from pplbench.records.plugins import Unsupported
from pplbench.registry.discovery import discover
from pplbench.spec.schema import full_schema
from tests.plugins.posteriordb import database

NUTS = [{"name": "numpyro"}]
EXACT = {
    "gaussian", "ill_conditioned_gaussian", "correlated_gaussian", "funnel", "banana", "rosenbrock",
    "student_t", "mixture", "dirichlet", "linear_regression", "flow_circuit",
}  # fmt: skip


def cases(**spec):
    return {c.point["model"]: c for c in make_plan({"ppls": NUTS} | spec).cases}


def test_each_model_is_a_case_with_keys_of_its_own():
    models = [
        {"class": "gaussian", "budget": 3, "iterations": 50},
        {"class": "gaussian", "name": "wide", "args": {"dim": 7}, "reference": "auto"},
    ]
    found = cases(models=models, budget=9)
    assert [(k, c.entries[0].budget, c.entries[0].num_draws) for k, c in found.items()] == [
        ("gaussian", 3, 25),
        ("wide", 9, 1000),
    ]
    assert found["wide"].model.args == {"dim": 7} and found["wide"].spec["reference"] == "auto"
    assert "reference" not in found["gaussian"].spec


def test_a_sweep_runs_over_every_model():
    models = [{"class": "gaussian"}, {"class": "funnel"}]
    plan = make_plan({"models": models, "ppls": NUTS, "sweep": {"model.args.dim": [2, 3]}})
    assert [(c.point, c.model.args["dim"]) for c in plan.cases] == [
        ({"model": name, "model.args.dim": dim}, dim)
        for name in ("gaussian", "funnel")
        for dim in (2, 3)
    ]


def test_a_models_programs_leave_the_labels_alone(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.stan").write_text("parameters { real x; }")
    models = [
        {"name": name, "class": "custom", "programs": {"stan": str(tmp_path / f"{name}.stan")}}
        for name in "ab"
    ]
    for name, case in cases(models=models, ppls=[*NUTS, {"name": "stan"}]).items():
        without, stan = case.entries
        assert (stan.label, stan.own.file.stem, case.defining) == ("stan-nuts", name, stan)
        assert isinstance(without.program, Unsupported)


def test_hard_has_everything_and_every_target_a_budget():
    hard, quick = cases(suite="hard"), cases(suite="quick")
    assert set(hard) > EXACT and len(hard) == 16 and set(quick) < set(hard)
    assert all(case.entries[0].budget for case in [*hard.values(), *quick.values()])


def test_only_skip_and_the_users_own_budget():
    chosen = {"name": "hard", "only": ["funnel", "banana", "mixture"], "skip": ["banana"]}
    found = cases(suite=chosen, budget=1.5, seed=7)
    assert {k: c.entries[0].budget for k, c in found.items()} == {"funnel": 1.5, "mixture": 1.5}
    assert found["funnel"].data_seed == cases(suite=chosen, seed=8)["funnel"].data_seed


def test_posteriordb_takes_those_with_a_reference(tmp_path):
    for name, reference in {"a-m": "r", "b-m": None, "c-m": "lost"}.items():
        database.add_posterior(tmp_path, name, "", {}, reference, dimensions={})
    database.add_draws(tmp_path, "r", [{"x": [0.0, 1.0, 3.0]}])
    suite = {"name": "posteriordb", "path": str(tmp_path)}
    assert list(cases(suite=suite, ppls=[{"name": "stan"}])) == ["a-m", "c-m"]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({}, "'model' is missing"),
        ({"suite": "quick", "model": {"class": "funnel"}}, "exclude each other"),
        ({"suite": "quik"}, "suite: there is no suite 'quik'. Did you mean 'quick'"),
        ({"suite": {"name": "hard", "only": ["funel"]}}, "suite.only: .* mean 'funnel'"),
        ({"suite": {"name": "hard", "only": ["funnel"], "skip": ["funnel"]}}, "leave no target"),
        ({"suite": "posteriordb"}, "needs your clone's path"),
        ({"suite": {"name": "quick", "path": "."}}, "suite.path"),
        ({"suite": "quick", "sweep": {"suite": ["hard"]}}, "holds for the whole run"),
        ({"suite": "quick", "sweep": {"model": [{"class": "funnel"}]}}, "replace each"),
        ({"models": [{"class": "funnel"}] * 2}, r"models\[1\]: 'funnel' is taken"),
        ({"models": [{"class": "funnel", "args": {"dim": 0}}]}, "models, at 'funnel': model.args"),
        ({"models": [{"class": "funnel", "programs": {"stann": "a.stan"}}]}, "model.programs: "),
        ({"models": [{"class": "custom", "programs": {"stan": "a.stan"}}]}, "none is for a PPL"),
    ],
)
def test_bad_input_is_named(spec, words):
    with pytest.raises(InputError, match=words):
        make_plan({"ppls": NUTS} | spec)


def test_the_editors_schema_wants_exactly_one_of_the_three():
    valid = jsonschema.Draft202012Validator(full_schema(discover())).is_valid
    assert valid({"ppls": NUTS, "suite": "quick"})
    assert valid({"ppls": NUTS, "models": [{"class": "funnel", "name": "f"}]})
    assert not valid({"ppls": NUTS, "models": [{"class": "funnel", "args": {"dims": 2}}]})
    assert not valid({"ppls": NUTS})


def test_the_command_reads_how_many_chains_a_sampler_takes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.py").write_text(
        "def sample(target, **more): ...\n"
        "def many(target, *, num_chains): ...\n"
        "def few(target, seed, num_chains=8): ...\n"
        "class Compiled:\n    def __init__(self, target, num_chains): ...\n"
    )
    (tmp_path / "b.py").write_text("def sample(target): ...")
    samplers = ["a.py", "a.py:many", "a.py:few", "a.py:Compiled", "b.py:sample", "chees", "nuts"]

    def entries(**options):
        plan = make_plan(suite_spec(Wishes(samplers, only=["banana"], **options), discover()))
        assert plan.suite["name"] == "hard"
        return {
            entry.label.removeprefix("numpyro-"): entry.chains for entry in plan.cases[0].entries
        }

    alone = {"nuts": None, "b-sample": None}
    assert entries() == alone | {
        "a-sample": None,
        "many": 64,
        "few": 8,
        "Compiled": 64,
        "chees": 64,
    }
    assert entries(chains=12) == alone | dict.fromkeys(
        ["a-sample", "many", "few", "Compiled", "chees"], 12
    )


def test_plugins_keep_the_names_that_they_had_first(package):
    source = (
        "from pplbench import ModelInfo, Sampler, hookimpl\n"
        "@hookimpl\ndef pplbench_models(): return [ModelInfo('mixture', 'mine:Model')]\n"
        "@hookimpl\ndef pplbench_samplers(): return [Sampler('chees', 'mine:sample')]\n"
    )
    package("mine", source, entry_points_txt="[pplbench]\nmine = mine\n")
    catalogue = discover()
    assert catalogue.model("mixture").code == "mine:Model" and not catalogue.conflicts()
    assert catalogue.sampler("chees").code == "mine:sample"
    assert not catalogue.programs("mixture", "stan") and catalogue.programs("funnel", "stan")
    with pytest.raises(InputError, match="would pass for the suite's"):
        cases(suite="quick")
    assert "funnel" in cases(suite={"name": "quick", "skip": ["mixture"]})
