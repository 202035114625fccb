"""What goes to Stan, and what comes back."""

import numpy as np

import pplbench
from pplbench_n_schools.programs import stan as schools
from pplbench_stan.nuts import chain
from pplbench_stan.program import stan_data


def test_divergences_count_after_warm_up_and_gradients_throughout():
    columns = dict.fromkeys(["x", "energy__", "treedepth__", "stepsize__"], np.arange(4.0))
    columns |= {"n_leapfrog__": np.array([7.0, 1, 3, 3]), "divergent__": np.array([1.0, 1, 0, 1])}
    draws = chain(columns, 2, "")
    assert (draws.gradients, draws.divergences, draws.work.tolist()) == (18, 1, [8, 2, 4, 4])
    assert (list(draws.values), draws.warmup["x"].tolist()) == (["x"], [0, 1])


def test_indexes_are_shifted_in_a_copy():
    model = pplbench.get_model("n_schools", n=6, num_states=3, num_districts_per_state=2)
    train = model.generate(0).train
    train.attrs |= {"state_idx": np.array([0, 1, 2]), "district_idx": np.array([1, 0, 1])}
    data = model.inputs(train)
    given = stan_data(schools, data)
    assert (given["state_idx"], given["district_idx"]) == ([1, 2, 3], [2, 3, 6])
    assert data["state_idx"].tolist() == [0, 1, 2]
