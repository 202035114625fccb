"""References and ranks, through whole experiments on NumPy-only plugins."""

import json
from pathlib import Path

import numpy as np
import pytest

import pplbench
from pplbench.store.folder import RunFolder
from pplbench.workflows.fitting import Fitter


def by_label(rows):
    return {row["label"]: row for row in rows}


def summary(folder="out"):
    return by_label(json.loads(Path(folder, "summary.json").read_text())["results"])


def test_only_right_answers_are_ranked(cli, toy_spec):
    spec = toy_spec(
        good={},
        constant={"fault": "constant"},
        repeated={"fault": "one_seed"},
        narrow={"spread": 0.5},
        weighted={"fault": "weighted", "spread": 1.3},
    )
    spec["ppls"] += [{"name": "toy", "inference": {"class": m}} for m in ("independent", "mode")]
    result = cli(spec | {"iterations": 2000, "figures": {}}, "--out", "out")
    rows = summary()
    assert result.status == 0 and Path("out/accuracy.png").exists()
    assert {label: row["standing"]["reason"] for label, row in rows.items() if not row["rank"]} == {
        "constant": "stuck", "repeated": "duplicate_chains", "narrow": "biased",
    }  # fmt: skip
    assert rows["narrow"]["error"] == pytest.approx(0.75**2 / 2, rel=0.1)
    assert rows["narrow"]["time_to_accuracy_s"] is None
    good, approximation, mode = rows["good"], rows["toy-independent"], rows["toy-mode"]
    assert good["reference"]["source"] == "model" and good["times_measured"] is False
    assert good["infer_s"] / 2 < good["time_to_accuracy_s"] < good["infer_s"]
    assert good["ess_per_gradient"]["min"] == pytest.approx(good["ess_bulk"]["min"] / 8000)
    assert approximation["time_to_accuracy_s"] == pytest.approx(approximation["infer_s"])
    assert (mode["rank"], mode["standing"]["by"], mode["error"]) == (1, "lpd", None)
    scores = RunFolder(Path("out")).fit(good["fit"]).read("scores")
    assert scores["accuracy"]["error"][-1] == good["error"] and "reference" in scores
    assert "Not ranked: constant (stuck)" in " ".join(result.out.split())
    assert cli("compare", "out", "out/summary.json").status == 0


def test_flags_and_figures_that_need_no_reference(run_spec, lab_spec):
    spec = lab_spec("lab", "askew", args={"held_out": False, "k": 40})
    narrow = {"class": "meanfield", "infer_args": {"spread": 0.6}}
    spec["ppls"].append({"name": "lab", "inference": narrow})
    right, askew, narrow = run_spec(spec).rows
    assert [row["rank"] for row in (right, askew, narrow)] == [1, None, None]
    assert askew["flags"] == ["different_model"] and askew["same_model"]["variable"] == "mu"
    assert right["error"] is None and right["standing"]["by"] == "ess_per_s"
    assert right["khat"] < 0.1 and narrow["khat"] > narrow["khat_limit"]
    assert right["loo"]["units"] == 20 and right["lpd"] is None
    assert right["coverage"]["90"] >= 0.75 and narrow["coverage"]["90"] < right["coverage"]["90"]


def test_a_program_with_the_right_density_and_too_wide_a_support_has_no_rank(run_spec, lab_spec):
    (row,) = run_spec(lab_spec("lab", args={"support": "positive", "k": 10})).rows
    assert row["flags"] == ["different_model"] and row["rank"] is None
    assert "mu lie outside its support (positive)" in row["same_model"]["message"]


def test_a_new_file_or_threshold_rescores_without_sampling(cli, lab_spec):
    spec = lab_spec("lab")
    cli(spec, "--out", "out")
    before = summary()["lab-nuts"]
    mean = pplbench.load("out").problem().train["y"].sum("row").to_numpy() / 21

    def rerun(shift, **keys):
        lines = [f"mu[ {i} ];{mean[i] + shift};{21**-0.5}" for i in (2, 0)]
        Path("moments.csv").write_text("\n".join(["Parameter;Mean;SD", *lines]))
        result = cli(spec | {"reference": {"path": "moments.csv"}} | keys, "--out", "out")
        assert "covers 2 of 3" in result.err and "counts as exact" in result.err
        assert summary()["lab-nuts"]["trial_s"] == before["trial_s"]
        return summary()["lab-nuts"]

    assert rerun(0)["standing"]["by"] == "time_to_accuracy_s"
    assert rerun(0, accuracy_threshold=1e-9)["standing"]["by"] == "ess_per_s"
    assert rerun(0.1)["flags"] == ["biased"]


def test_auto_skips_wrong_programs_and_is_cached(cli, lab_spec, fresh_cache):
    spec = lab_spec("askew", "lab") | {"reference": "auto"}
    first, again = cli(spec, "--out", "out"), cli(spec, "--out", "again")
    assert first.status == 0 and "4 x 10,000 draws of lab-nuts" in first.err
    assert "long run of lab-nuts" in first.err and "long run of lab-nuts" not in again.err
    rows = summary()
    assert rows["lab-nuts"]["flags"] == [] and rows["lab-nuts"]["reference"]["source"] == "auto"
    assert "biased" in rows["askew-nuts"]["flags"]
    assert summary("again")["lab-nuts"]["error"] == rows["lab-nuts"]["error"]


@pytest.mark.parametrize(
    ("auto", "cause"),
    [({"draws": 300}, "under 4,000"), ({"infer_args": {"divergences": 1}}, "4 divergences")],
)
def test_auto_is_refused_unless_it_converged(cli, lab_spec, fresh_cache, auto, cause):
    result = cli(lab_spec("lab") | {"reference": {"auto": {"name": "lab"} | auto}}, "--out", "out")
    row = summary()["lab-nuts"]
    assert result.status == 1 and cause in row["reference"]["refusal"] and "refused" in result.out
    assert (row["status"], row["error"], row["standing"]["by"]) == ("ok", None, "ess_per_s")
    assert "Set `draws`" in row["reference"]["refusal"]


def test_more_draws_are_no_remedy_for_a_wrong_program(cli, lab_spec, fresh_cache):
    cli(lab_spec("askew") | {"reference": {"auto": {"name": "askew", "draws": 50}}}, "--out", "out")
    refusal = summary()["askew-nuts"]["reference"]["refusal"]
    assert "does not define the model" in refusal and "`draws`" not in refusal


HEADER, FILE = "parameter,mean,sd\n", {"reference": {"path": "moments.csv"}}


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (None, FILE, "moments.csv"),
        ("parameter,mean,std\nmu[0],0,1", FILE, "no column 'sd'"),
        (HEADER + "mu[3],0,1", FILE, "from mu[0] to mu[2]"),
        (HEADER + "mu[0],0,1\nmu[0],0,1", FILE, "listed twice"),
        (HEADER + "mu[0],0,-1", FILE, "is negative"),
        (HEADER + "mu[0],0,0", FILE, "is no sd for mu[0]"),
        (HEADER + "mu[0],,1", FILE, "missing value"),
        ("parameter,mean,sd,mean_standard_error\nmu[0],0,0.01,1", FILE, "swapped"),
        (HEADER + "mu[0],0,1", FILE | {"repeats": 2}, "one posterior"),
        (HEADER + "mu[0],0,1", FILE | {"sweep": {"model.args.n": [5, 6]}}, "one posterior"),
        (None, {"reference": "moments.csv"}, "is no reference"),
        (None, {"reference": {}}, "is no reference"),
        (None, {"reference": {"pth": "x"}}, "Did you mean 'path'?"),
        (None, {"reference": {"auto": {"name": "labb"}}}, "Did you mean 'lab'?"),
        (None, {"reference": {"auto": {"name": "declared"}}}, "there is none"),
        (None, {"reference": {"auto": {"infer_args": {}}}}, "`name` too"),
        (None, {"accuracy_threshold": 0}, "above 0"),
    ],
)
def test_a_bad_reference_is_refused_before_any_work(cli, lab_spec, text, keys, message):
    if text:
        Path("moments.csv").write_text(text)
    result = cli(lab_spec("lab") | keys, "--out", "out")
    assert result.status == 2 and message in result.err and not Path("out").exists()


def test_an_interrupted_run_has_its_ranks(cli, toy_spec, monkeypatch):
    finish = Fitter.finish

    def interrupted(fitter, work, outcome):
        if work.fit.entry.label == "second":
            raise KeyboardInterrupt
        return finish(fitter, work, outcome)

    monkeypatch.setattr(Fitter, "finish", interrupted)
    assert cli(toy_spec(first={}, second={}), "--out", "out").status == 130
    assert [row["rank"] for row in summary().values()] == [1]
    Path("out/summary.json").unlink()  # As after a kill
    assert np.array_equal(pplbench.load("out").summary()["rank"], [1])
