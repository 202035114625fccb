"""A sampler's own counts of gradients, and its many chains, through real workers."""

import numpy as np
import pytest

import pplbench
from pplbench import InputError
from pplbench.plan.plan import make_plan
from pplbench.store.fit_folder import FitFolder
from tests.support import SUPPORT

SAMPLERS = SUPPORT / "planted" / "samplers.py"
TRIALS, WARMUP, DRAWS, CHAINS = 4, 100, 500, 16
SIZES = {"trials": TRIALS, "num_warmup": WARMUP, "iterations": WARMUP + DRAWS}


def counting(**args):
    return "right", {"class": f"{SAMPLERS}:counting", "infer_args": args}


def ensemble(chains=CHAINS, **args):
    return "right", {"class": f"{SAMPLERS}:ensemble", "chains": chains, "infer_args": args}


@pytest.fixture(scope="module")
def run(planted_spec, tmp_path_factory):
    spec = planted_spec(
        honest=counting(),
        silent=counting(stats=[]),
        half=counting(stats=["warmup_gradients"]),
        modest=counting(told=0.5),
        native=counting(native=True),
        free=("right", {"class": "exact"}),
        densities=("right", {"class": f"{SAMPLERS}:exact"}),
        many=ensemble(),
        single=ensemble(chains=1),
        coupled=ensemble(correlation=0.8),
        **{fault: ensemble(fault=fault) for fault in ("copies", "wide", "one", "weighted")},
    )
    return pplbench.run(spec | SIZES | {"save_samples": True}, tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="module")
def rows(run):
    return {row["label"]: row for row in run.rows}


def curve(run, row):
    return FitFolder(run.folder / "fits" / row["fit"]).scores().accuracy


@pytest.mark.parametrize("label", ["honest", "native"])
def test_own_counts_give_the_gradients_to_accuracy(run, rows, label):
    row, found = rows[label], curve(run, rows[label])
    draws = found.draws[np.flatnonzero(found.error >= 0.01)[-1] + 1]
    assert row["gradients"] == TRIALS * (10 * WARMUP + 3 * DRAWS)
    assert row["gradients_to_accuracy_after_warmup"] == TRIALS * 3 * draws
    assert row["gradients_to_accuracy"] == TRIALS * (10 * WARMUP + 3 * draws)
    np.testing.assert_allclose(found.gradients, TRIALS * (10 * WARMUP + 3 * found.draws))
    low, high = (row["accuracy"][f"{end}_gradients"] for end in ("low", "high"))
    assert low <= row["gradients_to_accuracy"] < high
    assert row["gradients_measured"] and row["gradients_self_reported"] == (label == "native")


def test_without_them_the_curve_is_interpolated(run, rows):
    row, found = rows["silent"], curve(run, rows["silent"])
    np.testing.assert_allclose(found.gradients, row["gradients"] * (WARMUP + found.draws) / 600)
    assert row["gradients_to_accuracy"] and not row["gradients_measured"]
    assert row["gradients_to_accuracy_after_warmup"] is None
    assert row["accuracy"]["high_gradients"] >= row["gradients"]


@pytest.mark.parametrize("label", ["free", "densities"])
def test_a_method_that_does_not_go_by_gradients_has_no_such_figures(rows, label):
    assert rows[label]["time_to_accuracy_s"] and rows[label]["gradients_to_accuracy"] is None


@pytest.mark.parametrize(
    ("label", "words"),
    [
        ("modest", "add up to 1,250, but it took 2,500"),
        ("half", "'gradients' is missing"),
        ("weighted", "Weights are taken for one chain"),
        ("one", "not (16, 500, 3)"),
    ],
)
def test_what_does_not_add_up_fails(rows, label, words):
    assert rows[label]["status"] == "failed" and words in rows[label]["message"]


def test_many_chains_are_kept_and_ranked(run, rows):
    row = rows["many"]
    assert run.posterior("many")["mu"].shape == (TRIALS * CHAINS, DRAWS, 3)
    assert (row["chains"], row["flags"]) == (CHAINS, ["divergences"]) and row["rank"]
    assert 1 <= row["rhat_nested"] < 1.01
    assert row["ess_bulk"]["median"] == pytest.approx(TRIALS * CHAINS * DRAWS, rel=0.3)
    assert row["divergences"] == run.to_arviz("many").sample_stats["diverging"].sum()
    assert rows["single"]["rank"] and rows["single"]["rhat_nested"] is None


def test_coupled_chains_are_ranked_for_what_they_are_worth(rows):
    exact = TRIALS * CHAINS * DRAWS / (1 + 0.8 * (CHAINS - 1))
    assert rows["coupled"]["rank"]
    assert rows["coupled"]["ess_bulk"]["median"] == pytest.approx(exact, rel=0.4)


@pytest.mark.parametrize(("label", "why"), [("copies", "duplicate_chains"), ("wide", "biased")])
def test_wrong_ensembles_are_refused(rows, label, why):
    assert (rows[label]["rank"], rows[label]["standing"]["reason"]) == (None, why)


def test_chains_that_stay_at_their_starts_are_refused_without_a_reference(planted_spec, tmp_path):
    spec = planted_spec(idle=ensemble(fault="idle"), many=ensemble()) | SIZES
    spec["plugins"].append(str(SUPPORT / "toy" / "field.py"))
    idle, many = pplbench.run(spec | {"model": {"class": "unjudged"}}, tmp_path / "run").rows
    assert idle["error"] is None and idle["rank"] is None and many["rank"] == 1
    assert idle["convergence"]["figure"] == "rhat_nested" and idle["rhat_nested"] > 1.5


@pytest.mark.parametrize(
    ("entry", "keys", "words"),
    [
        (ensemble(), {"trials": 1}, "nested R-hat compares trials"),
        (("right", {"class": "exact", "chains": 8}), {}, r"inference.chains: exact runs no"),
        (("right", {"class": "emcee", "chains": 8}), {}, r"inference.chains: emcee runs no"),
        (ensemble(num_chains=3), {}, "`chains` sets num_chains"),
        (ensemble(chains=10**12), {}, "keeping the draws"),
    ],
)
def test_chains_that_cannot_be_are_refused_at_once(planted_spec, entry, keys, words):
    with pytest.raises(InputError, match=words):
        make_plan(planted_spec(a=entry) | keys)
