"""The automatic reference picks its program, tries harder, resumes, and can be found at fault."""

from pathlib import Path

import pytest

import pplbench
from tests.support import SUPPORT

pytestmark = pytest.mark.usefixtures("fresh_cache")


def spec_of(shares=(0,), auto=None, model="modes", **args):
    """Each entry has that share of its draws in the far mode."""
    return {
        "plugins": [str(SUPPORT / "modes/plugin.py")],
        "model": {"class": model, "args": args},
        "reference": {"auto": {"name": "quick"} if auto is None else auto},
        "figures": {"generate_pll": False},
        "ppls": [
            {"name": "quick", "inference": {"infer_args": {"from": s}}, "legend": {"name": str(s)}}
            for s in shares
        ],
    }


def test_a_pilot_picks_the_fastest_program_once(cli):
    first, again = (cli(spec_of(auto={}), "--out", out).err for out in "ab")
    assert "10,000 draws of quick-nuts" in first and "10,000 draws of quick-nuts" in again
    assert "pilot by dawdler-nuts" in first and "pilot" not in again


@pytest.mark.parametrize(
    ("infer_args", "said"),
    [
        ({"rho": 0.88}, "The reference is 4 x 20,000 draws"),
        ({"least_accept": 0.995}, "The reference is 4 x 10,000 draws"),
        ({"least_accept": 0.995, "target_accept": 0.9}, "4 divergences"),
        ({"rho": 0.9999}, "did not converge"),
    ],
)
def test_it_lengthens_itself_or_takes_smaller_steps_before_it_gives_up(cli, infer_args, said):
    assert said in cli(spec_of(auto={"name": "quick", "infer_args": infer_args})).err


def test_it_resumes(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("MODES_LEDGER", str(ledger := tmp_path / "ledger"))
    ledger.write_text("trial\n" * 3)
    assert "refused" in cli(spec_of(), "--out", "out").err
    ledger.write_text("trial\n" * 6)
    assert cli(spec_of(), "--out", "out").status == 0
    assert ledger.read_text() == "trial\n"  # It took its last trial, and the fit its four.


@pytest.mark.parametrize("model", ["modes", "blind"])
def test_a_fit_that_finds_real_mass_voids_it_for_all(cli, model):
    result = cli(spec_of([0, 0.3, 1], model=model, mass=0.3), "--out", "out")
    rows = pplbench.load("out").rows
    for row in rows:
        [caveat] = row["reference"]["caveats"]
        assert row["error"] is None and "biased" not in row["flags"] and row["rank"]
    assert float(caveat.partition("about ")[2].partition("%")[0]) == pytest.approx(30, abs=3)
    assert result.status == 0 and "misses a region" in result.out and "[3/3]" in result.err
    assert "misses a region" in Path("out/report.html").read_text()


def test_a_sampler_in_a_tall_mode_of_no_mass_is_biased(run_spec):
    right, trapped = run_spec(spec_of([0, 1], mass=1e-6, sd=1e-4)).rows
    assert right["rank"] == 1 and "biased" in trapped["flags"] and not trapped["rank"]
    assert not trapped["reference"]["caveats"]


@pytest.mark.parametrize(("mass", "sd", "voided"), [(0.5, 1, True), (1e-6, 1e-4, False)])
def test_chains_from_far_apart_find_what_no_fit_does(run_spec, mass, sd, voided):
    [row] = run_spec(spec_of(auto={"name": "roamer"}, mass=mass, sd=sd)).rows
    assert bool(row["reference"]["caveats"]) == voided == (row["error"] is None)


TWO_MODES = """
parameters { vector[2] z; real<lower=0> s; }
transformed parameters { vector[2] x = 2 * z; }
model {
  s ~ lognormal(0, 1);
  target += log_mix(0.25, normal_lpdf(x | 900, 1), normal_lpdf(x | 0, 1));
}
"""
EXACT = """
import numpy as np

def sample(target, *, num_warmup, num_draws, seed):
    rng = np.random.default_rng(seed)
    far = rng.random((num_draws, 1)) < 0.25
    return rng.normal(size=(num_draws, 3)) * [0.5, 0.5, 1] + far * [450, 450, 0]
"""


@pytest.mark.ppl
@pytest.mark.parametrize("variables", [["z", "s"], ["x", "s"]])
def test_a_users_own_program_weighs_the_region(cli, variables):
    Path("modes.stan").write_text(TWO_MODES)
    Path("exact.py").write_text(EXACT)
    inference = {"class": "exact.py:sample", "backend": "stanli"}
    entries = [{"inference": {"backend": "stanli"}}, {"inference": inference}]
    spec = {
        "model": {"class": "custom", "args": {"variables": variables}},
        "ppls": [{"name": "stan", "program": "modes.stan"} | entry for entry in entries],
    }
    cli(spec | {"reference": "auto", "figures": {"generate_pll": False}}, "--out", "out")
    [caveat] = pplbench.load("out").rows[0]["reference"]["caveats"]
    assert float(caveat.partition("about ")[2].partition("%")[0]) == pytest.approx(25, abs=3)
