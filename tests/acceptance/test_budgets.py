"""Budgeted fits of real PPLs on German credit, which start far too short."""

import pytest

from tests.support import SUPPORT

pytestmark = [pytest.mark.slow, pytest.mark.ppl]

BUDGET = {"iterations": 200, "budget": 600}


def _told(rows):
    for row in rows:
        print(row["label"], {k: row[k] for k in ("rank", "flags", "iterations", "spent_s")})
    return rows


@pytest.mark.parametrize("ppl", ["stan", "pymc", "numpyro"])
def test_nuts_is_ranked(run_spec, german_credit, ppl):
    spec = {"model": german_credit["model"], "ppls": [{"name": ppl}], "repeats": 20}
    rows = _told(run_spec(spec | BUDGET).rows)
    assert len({row["ess_bulk"]["min"] for row in rows}) == 20
    assert sum(row["rank"] == 1 for row in rows) >= 19


def test_two_copies_of_an_entry_tie(run_spec, german_credit):
    nuts = {"name": "stan", "inference": {"backend": "stanli"}}
    copies = [nuts | {"legend": {"name": name}} for name in "ab"]
    rows = _told(run_spec(german_credit | BUDGET | {"ppls": copies, "repeats": 20}).rows)
    ranks = [{row["rank"] for row in rows if row["repeat"] == repeat} for repeat in range(20)]
    assert sum(each == {1} for each in ranks) >= 18


def test_a_reference_ranks_nuts_and_refuses_each_wrong_sampler(run_spec, german_credit):
    flags = {"constant": "stuck", "repeated": "duplicate_chains", "narrow": "biased"}
    flags |= {"prior": "biased"}
    methods = [f"{SUPPORT}/wrong_samplers.py:{name}" for name in flags]
    ppls = [{"name": "numpyro", "inference": {"class": m}} for m in [*methods, "meanfield"]]
    ppls += [{"name": name} for name in ("stan", "pymc", "numpyro")]
    rows = _told(run_spec(german_credit | BUDGET | {"ppls": ppls}).rows)
    for row, flag in zip(rows, [*flags.values(), "biased"], strict=False):
        assert row["rank"] is None and flag in row["flags"] and row["budget"]["settled"]
    assert all(row["rank"] and row["accuracy"]["most_error"] < 0.01 for row in rows[-3:])
