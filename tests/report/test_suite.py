"""A suite from spec to leaderboard: in summary.json, the terminal, the page and LaTeX."""

import json

import pytest

import pplbench
from tests.report.browsing import agrees, draw_all
from tests.report.reading import cells, embedded, parts
from tests.support import SUPPORT
from tests.support.harness import assert_same_draws, trial_files, two_worker_cluster

SAMPLERS = SUPPORT / "planted" / "samplers.py"


@pytest.fixture(scope="module")
def spec(planted_spec):
    def entry(function, **args):
        return "right", {"class": f"{SAMPLERS}:{function}", "infer_args": args}

    spec = planted_spec(
        base=entry("counting"), own=entry("counting", native=True), wide=entry("exact", spread=2)
    )
    spec["plugins"].append(str(SUPPORT / "toy" / "field.py"))
    del spec["model"], spec["iterations"]
    return spec | {"suite": "field"}


@pytest.fixture(scope="module")
def suite(make_run, spec):
    return make_run("suite", spec)


@pytest.fixture(scope="module")
def board(suite):
    lines = json.loads((suite.folder / "summary.json").read_text())["leaderboard"]
    return {line["label"]: line for line in lines}


def test_a_broken_target_costs_only_itself(suite, board):
    statuses = {(row["case"]["model"], row["status"]) for row in suite.rows}
    assert statuses == {("small", "ok"), ("large", "ok"), ("broken", "failed")}
    assert "no data today" in suite.rows[-1]["message"]
    assert {k: (v["solved"], v["attempted"]) for k, v in board.items()} == {
        "base": (2, 3),
        "own": (2, 3),
        "wide": (0, 3),
    }


def test_the_ratio_follows_from_the_rows(suite, board):
    cost = {(r["label"], r["case"]["model"]): r["gradients_to_accuracy"] for r in suite.rows}
    ratios = [cost["own", name] / cost["base", name] for name in ("small", "large")]
    found = board["own"]["relative_gradients"]
    assert found["value"] == pytest.approx((ratios[0] * ratios[1]) ** 0.5)
    assert found["low"] < found["value"] < found["high"]
    assert board["wide"]["relative_seconds"]["value"] is None


def test_it_resumes_and_prints_the_leaderboard(suite, spec, cli):
    before = trial_files(suite.folder)
    done = cli(spec, "--out", suite.folder)
    assert done.status == 1 and trial_files(suite.folder) == before
    text = " ".join(done.out.split())
    assert "The baseline, base, solves 2 of 3 targets." in text and "wide 0 of 3" in text
    assert (
        f"{suite.rows[0]['gradients_to_accuracy']:,}" in text
        and "biased" in text
        and "This is the suite field, version 3." in text
    )
    assert "Gradients are self-reported: own." in text
    assert max(map(len, done.out.split("broken  ")[0].splitlines())) <= 80


def test_the_grid_has_a_number_for_every_finished_fit(suite):
    overview = embedded(suite.folder)["study"]["overview"]
    grid, _ = map(cells, parts(overview, "grid"))
    for row in suite.rows:
        text = grid[row["case"]["model"]][row["label"]]["text"].removeprefix("error ").strip("*")
        figure = row["gradients_to_accuracy"] or row["error"]
        assert agrees(text, figure) if row["status"] == "ok" else text == "failed"
    # The exact sampler pays in no gradients.
    for name, others in (("profile-gradients", {}), ("profile-seconds", {"wide": 0})):
        [chart] = parts(overview, name)
        ends = {series["entry"]: series["y"][-1] for series in chart["series"]}
        assert ends == pytest.approx({"base": 2 / 3, "own": 2 / 3} | others, abs=1e-3)


def test_the_page_draws_it(visit, suite, board):
    page = visit(suite)
    draw_all(page)
    assert "the suite field, version 3" in page.title()
    shown = page.inner_text("table.suite tbody[data-entry=own] td:nth-of-type(2) span")
    assert agrees(shown.removesuffix("×"), board["own"]["relative_gradients"]["value"])
    text = page.inner_text("body")
    assert "Performance profile, by gradients" in text and "Error against gradients" in text


def test_a_cases_own_spec_runs_it_again(suite, tmp_path):
    [listing] = parts(embedded(suite.folder)["case-1"]["sections"], "case-spec")
    again = pplbench.run(json.loads(listing["text"]), tmp_path, only="wide")
    assert again.posterior("wide").equals(suite.posterior("wide", {"model": "large"}))


def test_its_tables_compile(suite, cli, compiles, tmp_path):
    assert cli("report", suite.folder, "--out", "out", "--export", "tex").status == 0
    tables = sorted(tmp_path.glob("out/*/*.tex"))
    assert {"suite", "grid-gradients", "grid-seconds"} <= {table.stem for table in tables}
    assert compiles(tables).returncode == 0


def test_it_runs_on_dask(suite, spec, tmp_path):
    with two_worker_cluster(tmp_path / "dask") as client:
        chosen = {"suite": {"name": "field", "skip": ["broken"]}}
        run = pplbench.run(spec | chosen, tmp_path / "run", client=client, only="base")
    assert_same_draws(run, suite)


def test_a_result_says_how_it_departs_from_the_suite(spec, cli, tmp_path):
    chosen = spec | {"suite": {"name": "field", "only": ["small"]}, "ppls": spec["ppls"][:1]}
    text = " ".join(cli(chosen | {"budget": 1}, "--out", "run").out.split())
    assert "version 3, 1 of its 3 targets, with its own budget." in text
    suite = json.loads((tmp_path / "run" / "summary.json").read_text())["suite"]
    assert (suite["left_out"], suite["changed"]) == (["large", "broken"], ["budget"])
