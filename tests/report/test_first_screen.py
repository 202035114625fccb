"""What a run prints: the verdict first, in a screen, and never a dead end."""

import pytest

import pplbench
from pplbench.report.sentences.verdict import overall_verdict, verdict
from pplbench.stats.ranks import ranked
from tests.support.made_up import results, row

ROUGH = {"flags": ["biased"], "kind": "approximation"}
SHORT = {"cause": "too_short", "figure": "ess_tail", "parameter": "tau", "iterations": 5000}


def short(label, ess, **keys):
    found = SHORT | {"value": ess}
    return row(label, ess=ess, flags=["not_converged"], convergence=found, **keys)


def test_the_verdict_leads_and_one_table_follows(cli, toy_spec):
    spec = toy_spec(good={}, wide={"spread": 2})
    brief, full = cli(spec, "--out", "run").out, cli(spec, "--out", "run", "--verbose").out
    for text in (brief, full):
        assert text.split()[:4] == ["good", "ranks", "first", "unopposed,"]
    assert brief.count("\n─") == 1 < full.count("\n─") and len(brief.splitlines()) < 20
    assert "biased" in brief


def test_one_trials_lpd_is_shown_once_and_with_no_interval(cli, toy_spec):
    said = cli(toy_spec(method="mode", point={}) | {"trials": 1}, "--out", "run").out
    [line] = [line for line in said.splitlines() if line.startswith("point ")]
    assert line.count(f"{pplbench.load('run').rows[0]['lpd']:.3f}") == 1 and " to " not in line


def test_a_sweep_fits_a_screen(cli, toy_spec):
    spec = toy_spec(good={}, wide={"spread": 2}) | {"sweep": {"model.args.n": list(range(9, 19))}}
    spec["ppls"].append({"name": "toy", "inference": {"class": "absent"}})
    said = cli(spec, "--out", "run")
    assert len((said.err + said.out).splitlines()) <= 24 and "[30/30]" in said.err
    assert said.out.split("\n")[1].startswith("Of 10 comparisons, good wins 10.")
    assert said.out.count("no-such-package") <= 2 and "toy-absent (10 fits)" in said.out


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        (
            [short("far", 20), short("near", 210), row("stuck", flags=["stuck"])],
            "The closest is near: the tail ESS of tau is 210, under the 400 needed. Set "
            "`iterations` to about 5,000, or give it a `budget`.",
        ),
        ([short("a", 210, iterations=2000)], "needed. Raise its `budget`."),
        ([short("a", 210, divergences=9)], "non-centring."),
        (
            [row(k, error=e, **ROUGH) for k, e in [("a", 3), ("b", 0.2)]],
            "The closest is b: its error is 0.20, in the mean, which is over the threshold of "
            "0.01. More draws will not help: add an exact method, such as nuts.",
        ),
        ([row("vi", kind="approximation")], 'Add "reference": "auto" to the spec.'),
        ([row("a", status="failed", message="No step size.\nMore")], "is a: No step size."),
    ],
)  # fmt: skip
def test_with_no_rank_it_names_the_closest_fit_and_the_change(rows, said):
    assert " ".join(verdict(ranked(results(rows)))).endswith(said)


def test_so_it_does_over_repeats_but_not_beside_a_winner():
    rows = [row("a"), short("a", 390, repeat=1)]
    assert "The closest is a (repeat 1)" in " ".join(overall_verdict(ranked(results(rows))))
    assert "closest" not in " ".join(verdict(ranked(results([row("a"), short("b", 390)]))))
