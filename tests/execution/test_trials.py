"""`run_trials`, asked in the ways that workflows need."""

from dataclasses import replace

import numpy as np
import pytest

from pplbench.execution.executor import LocalExecutor
from pplbench.execution.request import make_request, request_key
from pplbench.execution.trials import run_trials, temporary_folder
from pplbench.plan.cases import Fit
from pplbench.plan.plan import make_plan


@pytest.fixture(scope="module")
def plan(toy_spec):
    return make_plan(toy_spec(a={}, b={"spread": 2}) | {"trials": 2, "iterations": 20})


@pytest.fixture(scope="module")
def data(plan):
    return plan.data(plan.cases[0])


@pytest.fixture(scope="module")
def run(plan, data):
    executor = LocalExecutor()

    def run(fit, folder, numbers=(0, 1)):
        request = make_request(fit, data, plan.catalogue.code, executor)
        request = replace(request, seeds={number: request.seeds[number] for number in numbers})
        assert run_trials(request, data.inputs_for(fit.entry), folder, executor).status == "ok"
        return request

    return run


def test_trials_taken_in_turn_have_the_same_draws_and_none_runs_twice(plan, data, run):
    a, b = plan.fits()
    with (
        temporary_folder(data.variables) as at_once,
        temporary_folder(data.variables) as in_turn,
        temporary_folder(data.variables) as other,
    ):
        run(a, at_once)
        run(a, in_turn, [0])
        assert in_turn.missing_trials([0, 1]) == [1] and in_turn.densities()
        first = next(in_turn.trials(1)).extras["pid"]
        run(b, other)
        run(a, in_turn)
        assert in_turn.draws(2).equals(at_once.draws(2))
        assert not other.draws(2).equals(at_once.draws(2))
        workers = [trial.extras["pid"] for trial in in_turn.trials(2)]
        assert workers[0] == first != workers[1]


def test_a_longer_entry_is_another_request_with_the_same_seeds(plan, data, run):
    case, entry = plan.fits()[0]
    with temporary_folder(data.variables) as short, temporary_folder(data.variables) as long:
        first = run(Fit(case, entry), short)
        second = run(Fit(case, replace(entry, num_draws=20)), long)
        assert request_key(first) != request_key(second) and first.seeds == second.seeds
        assert np.array_equal(long.draws(2)["mu"][:, :10], short.draws(2)["mu"])
