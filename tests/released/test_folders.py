"""Run folders that a release wrote must load, report and compare for ever."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_expit, logsumexp

import pplbench
from tests.report.reading import cells, edited, embedded, parts

FOLDERS = Path(__file__).with_name("format-1")
NAMES = ["sweep", "reference", "failed", "circuit"]


def saved_rows(folder):
    return json.loads((folder / "summary.json").read_text())["results"]


def holds(now, was):
    """Later releases may add keys."""
    if isinstance(was, dict):
        return all(key in now and holds(now[key], value) for key, value in was.items())
    return now == was


@pytest.fixture(params=NAMES)
def folder(request, tmp_path):
    return shutil.copytree(FOLDERS / request.param, tmp_path / request.param)


def test_rows_load_as_they_were_written(folder):
    run, written = pplbench.load(folder), saved_rows(folder)
    assert type(run.rows) is list and {type(row) for row in run.rows} == {dict}
    assert all(holds(*pair) for pair in zip(run.rows, written, strict=True))
    assert not holds(run.rows[0], written[0] | {"infer_s": 1.0})
    table = pd.read_csv(folder / "summary.csv")
    assert [name for name in run.summary() if name in table] == list(table)
    np.testing.assert_allclose(run.summary()["ess_bulk.min"], table["ess_bulk.min"])
    assert run.spec == json.loads((folder / "config.json").read_text())


def test_every_part_of_every_fit_opens(folder):
    run = pplbench.load(folder)
    for row in (row for row in run.rows if row["status"] == "ok"):
        which = row["label"], row["case"], row["repeat"]
        draws = run.posterior(*which)
        assert (draws.sizes["chain"], draws.sizes["draw"]) == (row["trials"], row["num_draws"])
        assert set(run.to_arviz(*which)["posterior"].data_vars) == set(draws)
        assert len(run.extras(*which)) == row["trials"]
        if row["model"] == "pfc":
            assert "blueprint" in run.arrays(*which).attrs
            assert len(run.figures(*which)["learning_curve"].layers[0].y) == 3
            continue
        bulk = run.diagnostics(*which).sel(metric="ess_bulk")
        assert min(float(array.min()) for array in bulk.values()) == row["ess_bulk"]["min"]
        test = run.problem(*which[1:]).test
        logits = draws["alpha"] + (draws["beta"] * test["X"]).sum("feature")
        log_p = log_expit(logits * (2 * test["Y"] - 1)).stack(both=["chain", "draw"])
        lpd = logsumexp(log_p.transpose("both", ...), axis=0, b=1 / log_p.sizes["both"]).mean()
        assert lpd == pytest.approx(row["lpd"])


def test_a_failed_fit_keeps_its_cause():
    run = pplbench.load(FOLDERS / "failed")
    assert [row["status"] for row in run.rows] == ["ok", "failed", "timeout", "unavailable"]
    assert "RuntimeError: planted" in run.log("numpyro-raises")


def test_a_killed_run_opens_with_its_ranks(folder):
    written = saved_rows(folder)
    (folder / "summary.json").unlink()
    for now, was in zip(pplbench.load(folder).rows, written, strict=True):
        assert (now["fit"], now["lpd"], now["rank"]) == (was["fit"], was["lpd"], was["rank"])


def test_it_is_reported_whole(folder, cli):
    assert cli("report", folder, "--export", "md", "tex").status == 0
    cases = [data["sections"] for name, data in embedded(folder).items() if name != "study"]
    assert "damaged" not in str(cases)
    shown = [cell for case in cases for cell in cells(parts(case, "leaderboard")[0]).values()]
    times = [row["infer_s"] for row in saved_rows(folder) if row["status"] == "ok"]
    values = [row["infer s"]["value"] for row in shown if "value" in row["infer s"]]
    assert sorted(values) == pytest.approx(sorted(times))
    assert len(list(folder.glob("report-files/**/leaderboard.tex"))) == len(cases)
    assert all(parts(case, "time") for case in cases)


def test_it_serves_as_the_base_of_a_comparison(folder, cli, tmp_path):
    def stuck(rows):
        return [row | {"flags": ["stuck"]} for row in rows]

    assert cli("compare", folder, folder / "summary.json").status == 0
    worse = cli("compare", folder, edited(folder, tmp_path / "worse", stuck))
    assert worse.status == 1 and "**stuck**" in worse.out


@pytest.mark.ppl
def test_its_circuit_loads():
    from pplbench_pfc import load_circuit

    run = pplbench.load(FOLDERS / "circuit")
    test = run.problem().test["X"].to_numpy()
    lpds = [load_circuit(run.folder, "pyro-mle", t).log_prob(test).mean().item() for t in (0, 1)]
    assert np.mean(lpds) == pytest.approx(run.rows[0]["lpd"])
