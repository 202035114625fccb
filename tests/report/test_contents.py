"""What the page's charts hold, against the run's own arrays; and how large the page gets."""

import numpy as np
import pytest

import pplbench
from pplbench.records.json_form import from_row
from pplbench.report import page
from pplbench.report.charts.prediction import _zoom
from pplbench.report.page_data import plain
from pplbench.report.sections import of_case
from pplbench.report.study import best_first
from pplbench.report.tables.results import leaderboard
from pplbench.stats.ranks import ranked
from pplbench.workflows.report import gather
from tests.report import gallery
from tests.report.reading import cells, edited, embedded, parts


@pytest.fixture(scope="module")
def sections(normal):
    return embedded(normal.folder)["case-0"]["sections"]


def series(chart, entry):
    return [one for one in chart["series"] if one.get("entry") == entry]


def test_pll_curves_mark_warm_up_and_end_at_the_trials_own_pll(normal, sections):
    (chart,), (timed,) = parts(sections, "pll-draws"), parts(sections, "pll-time")
    kept, warmup, marker = series(chart, "good")
    assert (warmup["x"][0], marker["x"], kept["x"][0], kept["x"][-1]) == (1, [501], 501, 1000)
    data, y = normal.to_arviz("good"), normal.problem().test["y"].to_numpy()
    mu = np.concatenate([data["warmup_posterior"]["mu"], data["posterior"]["mu"]], axis=1)
    log_likelihood = -0.5 * ((mu[:, :, None] - y) ** 2 + np.log(2 * np.pi)).sum(axis=(2, 3))
    pll = np.log(np.exp(log_likelihood).mean(axis=1))
    ends = [kept[key][-1] for key in ("y", "low", "high")]
    assert ends == pytest.approx([pll.mean(), pll.min(), pll.max()], abs=2e-3)
    assert chart["y"]["view"][0] < pll.mean() < chart["y"]["view"][1]
    assert series(timed, "good")[0]["x"][-1] == pytest.approx(normal.rows[0]["infer_s"], rel=1e-3)


def test_the_zoom_leaves_out_a_curve_that_would_flatten_the_rest():
    (bottom, top), below = _zoom({"a": (-11, -10), "b": (-12, -10.5), "lost": (-900, -800)})
    assert -20 < bottom < -12 and -10 < top < -9 and below == ["lost"]


def test_costs_and_errors_are_the_rows(normal, sections):
    row = normal.rows[0]
    for key in ("ess_per_s", "ess_per_gradient"):
        (chart,) = parts(sections, key)
        assert chart["rows"] == ["good", "narrow"]  # No approximation, and no stuck chain
        (dot,) = series(chart, "good")
        assert dot["low"] + dot["x"] + dot["high"] == pytest.approx(list(row[key].values()))
    bars = series(parts(sections, "time")[0], "good")
    assert bars[0]["x"] + bars[-1]["x"] == pytest.approx(
        np.cumsum([row["compile_s"], row["infer_s"]])
    )
    _, end, floor = series(parts(sections, "accuracy")[0], "good")
    assert end["y"] == pytest.approx([row["error"]])
    assert floor["y"] == pytest.approx([row["accuracy"]["floor"]] * 2)


def test_parameters_come_worst_first_beside_truth_and_reference(normal, sections):
    (chart,) = parts(sections, "ess_bulk")
    worst = np.min([one["x"] for one in chart["series"]], axis=0)
    assert list(worst) == sorted(worst)
    ess = normal.diagnostics("good")["mu"].sel(metric="ess_bulk", component="2")
    assert series(chart, "good")[0]["x"][chart["rows"].index("mu[2]")] == pytest.approx(float(ess))

    (chart,), problem = parts(sections, "posterior-mu[2]"), normal.problem()
    mean, sd = float(problem.train["y"][:, 2].sum()) / 21, 21**-0.5
    strip, truth = chart["guides"]
    expected = [mean - sd, mean + sd, float(problem.truth["mu"][2])]
    assert [strip["at"], strip["to"], truth["at"]] == pytest.approx(expected)
    draws = normal.posterior("narrow")["mu"][..., 2].to_numpy()
    bar, dot = series(chart, "narrow")
    assert chart["rows"][dot["y"][0]] == "narrow"
    assert bar["low"] + dot["x"] == pytest.approx([draws.mean() - draws.std(), draws.mean()])
    trace = next(one for one in parts(sections, "trace-mu[2]") if one["tab"] == "narrow")["series"][
        3
    ]
    assert trace["y"] == pytest.approx(draws[3, np.array(trace["x"]) - 1], abs=1e-3)


def test_each_estimate_stands_beside_the_labelled_reference(normal, sections):
    (table,), (chart,) = parts(sections, "estimates"), parts(sections, "posterior-mu[2]")
    assert table["columns"][1] == chart["rows"][0] == "reference" and "model's own" in table["note"]
    shown, draws = cells(table)["mu[2]"], normal.posterior("narrow")["mu"][..., 2].to_numpy()
    mean = float(normal.problem().train["y"][:, 2].sum()) / 21
    for column, (centre, sd) in {
        "reference": (mean, 21**-0.5),
        "narrow": (draws.mean(), draws.std()),
    }.items():
        assert (shown[column]["text"], shown[column]["detail"]) == (f"{centre:.3f}", f"sd {sd:.3f}")


def test_each_chain_has_a_colour_of_its_own(sections):
    for name in ("trace-mu[2]", "ranks-mu[2]"):
        chains = parts(sections, name)[0]["series"]
        assert [(one.get("entry"), one.get("colour", 0)) for one in chains] == [
            (None, place) for place in range(4)
        ]


def test_the_worst_parameters_have_panels_however_little_room_there_is(make_run, toy_spec):
    spec = toy_spec(**{f"wide-{i}": {"spread": 2} for i in range(3)}, slow={"rho": 0.9})
    run = make_run("worst", spec | {"model": {"class": "means", "args": {"k": 60}}})
    contents = of_case(gather([run.folder]).fits, detail=0.01)
    shown = [part for section in contents for part in section.parts]
    named = {row["accuracy"]["worst"].partition(" of ")[2] for row in run.rows}
    named |= {run.rows[-1]["convergence"]["parameter"]}
    named |= {part.rows[0] for part in shown if part.name in ("rhat", "ess_bulk", "ess_tail")}
    assert len(named) > 3 and {f"posterior-{name}" for name in named} <= {p.name for p in shown}


def test_rank_plots_do_not_flatter_a_stuck_chain(sections):
    def filled_bins(entry):
        chart = next(one for one in parts(sections, "ranks-mu[2]") if one["tab"] == entry)
        return [sum(top < chain["low"] - 1e-3 for top in chain["y"]) for chain in chart["series"]]

    assert filled_bins("good") == [20] * 4 and filled_bins("stuck") == [1] * 4


@pytest.mark.slow
def test_scaling_curves_hold_the_median_and_range_of_repeats(sweep):
    (chart,) = parts(embedded(sweep.folder)["study"]["overview"], "scaling-time")
    line, dots = series(chart, "good")
    times = [[r["infer_s"] for r in sweep.rows[at : at + 4 : 2]] for at in (4, 0)]
    assert line["x"] == [20, 200] and chart["x"] == {"title": "n", "log": True}
    for key, statistic in (("y", np.median), ("low", np.min), ("high", np.max)):
        assert dots[key] == pytest.approx(statistic(times, axis=1))
    assert "style" not in dots and series(chart, "wide")[1]["style"] == 1  # Hollow: it has no rank.


@pytest.mark.parametrize("offset", [0, -1e4, 1e9])
@pytest.mark.parametrize("scale", [1e-3, 1, 1e200])
def test_rounding_keeps_a_curves_shape(offset, scale):
    values = offset + scale * np.random.default_rng(0).normal(size=50)
    assert np.abs(plain(values) - values).max() < scale / 50
    assert plain(np.array([np.nan, np.inf, 1.5])) == [None, None, 1.5]


@pytest.mark.parametrize("fits", [102, pytest.param(504, marks=pytest.mark.slow)])
def test_a_large_run_stays_under_ten_megabytes(normal, cli, tmp_path, fits):
    def repeated(rows):
        return [row | {"repeat": repeat} for repeat in range(fits // 6) for row in rows]

    folder = edited(normal.folder, tmp_path / "large", repeated)
    assert cli("report", folder).status == 0
    assert (folder / "report.html").stat().st_size < 10e6
    last = embedded(folder)[f"case-{fits // 6 - 1}"]["sections"]
    assert parts(last, "leaderboard") and parts(last, "time")
    assert fits > 102 or "Left out" not in [section["title"] for section in last]


def test_without_room_charts_go_and_the_page_says_so(normal, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "_DATA_BYTES", 30_000)
    cli("report", normal.folder, "--out", tmp_path)
    data = embedded(tmp_path)
    assert sum(len(page.encoded(item)) for item in data.values()) < 30_000
    sections = data["case-0"]["sections"]
    assert parts(sections, "leaderboard") and parts(sections, "log") and parts(sections, "time")
    assert "Chains" in sections[-1]["note"] and not parts(sections, "trace-mu[2]")


@pytest.mark.slow
def test_many_parameters_do_not_grow_the_page(make_run, toy_spec):
    model = {"class": "means", "args": {"n": 2, "k": 10_000}}
    run = make_run("wide", toy_spec() | {"model": model, "iterations": 12, "trials": 2})
    case = embedded(run.folder)["case-0"]
    assert len(page.encoded(case)) < 50_000
    rhat = run.diagnostics("good")["mu"].sel(metric="rhat").to_numpy()
    assert parts(case["sections"], "rhat")[0]["rows"][0] == f"mu[{rhat.argmax()}]"


def test_a_report_that_fails_costs_no_results(toy_spec, tmp_path, monkeypatch):
    pplbench.run(toy_spec(), tmp_path, progress=False)
    (tmp_path / "report-files").mkdir()
    monkeypatch.setattr(page, "headline", lambda study: 1 / 0)
    assert pplbench.run(toy_spec(), tmp_path, progress=False).rows[0]["status"] == "ok"
    assert "report.html was not written: ZeroDivision" in (tmp_path / "logging.txt").read_text()
    assert not list(tmp_path.glob("*report*"))  # The earlier run's must not pass for this one's.


def test_curves_are_overlaid_within_each_data_set(make_run, toy_spec):
    spec = toy_spec() | {"model": {"class": "gallery"}, "trials": 1}
    spec["plugins"].append(gallery.__file__)
    run = make_run("overlaid", spec | {"sweep": {"model.args.n": [5, 6], "iterations": [20, 40]}})
    assert len(list(run.folder.glob("figures/curve-n-[56]_*.png"))) == 2
    overview = embedded(run.folder)["study"]["overview"]
    for number, n in enumerate([5, 6], 1):
        (chart,) = parts(overview, f"model-curve-{number}")
        assert chart["title"] == f"Curves: n = {n}"
        assert [line["name"] for line in chart["series"]] == ["iterations = 20", "iterations = 40"]


def test_a_sweep_over_whole_objects_names_its_rows_by_their_values(make_run, toy_spec):
    sweep = {"model.args": [{"n": 5, "k": 2}, {"n": 6, "k": 3}]}
    run = make_run("objects", toy_spec() | {"sweep": sweep, "trials": 1})
    (chart,) = parts(embedded(run.folder)["study"]["overview"], "scaling-time")
    assert (chart["rows"], chart["y"]["title"]) == (["5, 2", "6, 3"], "n, k")
    assert "note" not in chart


def timed(row, label, seconds, **keys):
    """That row's fit, as if its inference had taken one second and it was accurate after those."""
    ends = {"low_s": seconds and seconds / 1.1, "high_s": seconds and seconds * 1.1}
    own = {"label": label, "infer_s": 1, "time_to_accuracy_s": seconds}
    return from_row(row | own | {"accuracy": row["accuracy"] | ends} | keys)


def test_the_page_says_what_a_rank_leaves_unchecked(normal):
    row, unjudged = normal.rows[0], {"accuracy": {}, "error": None}
    unchecked = {"status": "not_checked", "message": "jags gives no log density."}
    doubtful = timed(row, "a", None, same_model=unchecked, **unjudged)
    table = leaderboard(ranked([doubtful, timed(row, "b", None, **unjudged)]))
    assert "a wrong sampler could earn it" in table.note
    assert ["no log density" in str(record.remarks) for record in table.records] == [True, False]
    assert "wrong sampler" not in leaderboard(ranked([timed(row, "a", 0.5)])).note


def test_of_tied_fits_the_accurate_one_comes_first(normal):
    results = ranked([timed(normal.rows[0], "unlucky", None), timed(normal.rows[0], "lucky", 0.95)])
    assert [(r.label, r.rank) for r in best_first(results)] == [("lucky", 1), ("unlucky", 1)]
