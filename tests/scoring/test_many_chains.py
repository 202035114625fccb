"""A trial may hold many chains."""

from dataclasses import replace

import numpy as np
import pytest

from pplbench.plan.plan import make_plan
from pplbench.records.json_form import to_row
from pplbench.records.request import Outcome
from pplbench.scoring.evidence import Evidence
from pplbench.scoring.fit import scored, unscored
from pplbench.store.fit_folder import FitFolder
from tests.support import made_up


@pytest.fixture
def score(toy_spec, tmp_path):
    def score(chains, trials):
        """`chains` is over (chain, iteration, component), with 100 iterations of warm-up."""
        plan = make_plan(toy_spec() | {"trials": trials, "iterations": 400, "num_warmup": 100})
        (fit,), folder = plan.fits(), FitFolder(tmp_path / str(trials))
        data = plan.data(fit.case)
        folder.open_for("", data.variables)
        for number, own in enumerate(np.split(chains, trials)):
            x = own.squeeze()
            parts = {"values": {"mu": x[..., 100:, :]}, "warmup": {"mu": x[..., :100, :]}}
            folder.write(f"trial-{number}", made_up.trial(**parts, chains=len(own)))
        return scored(unscored(fit), Evidence(fit, data, folder, None), Outcome("ok")), folder

    return score


def test_its_chains_are_scored_like_so_many_trials(score):
    chains = np.random.default_rng(0).normal(size=(6, 400, 3))
    (apart, one_each), (packed, three_each) = score(chains, 6), score(chains, 2)
    assert (packed.status, packed.flags, packed.infer_s, apart.infer_s) == ("ok", [], 2, 6)
    by_time = {"infer_s": 6, "trial_s": [1] * 6, "trials": 6, "ess_per_s": apart.ess_per_s}
    assert to_row(replace(packed, **by_time)) == to_row(apart)
    assert np.array_equal(three_each.scores().log_likelihood, one_each.scores().log_likelihood)


def test_one_stray_chain_inside_a_trial_is_noticed(score):
    chains = np.random.default_rng(0).normal(size=(6, 400, 3))
    chains[4] += 2
    assert score(chains, 2)[0].flags == ["not_converged"]
