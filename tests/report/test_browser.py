"""The report in headless Chromium, offline."""

import json

import pytest

import pplbench
from pplbench.report import sections
from pplbench.report.parts import Chart, Panels, Series
from tests.report.browsing import agrees, draw_all, leaderboard
from tests.report.gallery import MARKUP
from tests.report.reading import edited

_TRACES = "plot => plot.data.map(trace => trace.name)"


def test_agreement_is_to_the_last_digit_shown():
    assert agrees("1,235", 1234.6) and agrees("~0.012", 0.0124) and agrees("1.5e-05", 1.54e-5)
    assert not (agrees("1,234", 1234.6) or agrees("0.012", 0.0126) or agrees("1.5e-05", 1.6e-5))


def test_the_leaderboard_shows_the_summary_sorts_and_hides_entries(visit, normal):
    page = visit(normal)
    rows = json.loads((normal.folder / "summary.json").read_text())["results"]
    shown = leaderboard(page)
    assert shown.keys() == {row["label"] for row in rows}
    for row in rows:
        keys = {"rank": "rank", "error": "error", "lpd": "lpd", "PLL": "pll", "R-hat": "rhat_max"}
        keys |= {"compile s": "compile_s", "infer s": "infer_s"}
        expected = {column: row[key] for column, key in keys.items()}
        expected |= {"bulk ESS": row["ess_bulk"]["min"], "ESS/s": row["ess_per_s"]["min"]}
        for column, value in expected.items():
            text = shown[row["label"]][column][0]
            assert text == "-" if value is None else agrees(text, value), (row["label"], column)
    time, interval = shown["good"]["seconds to accuracy"]
    figures = [rows[0]["standing"][key] for key in ("value", "low", "high")]
    assert all(map(agrees, [time, *interval.split(" to ")], figures))
    assert MARKUP in page.inner_text("#verdict") and not page.locator("img[onerror]").count()
    assert "narrow (biased)" in page.inner_text("#verdict")
    assert "a chain never moved" in page.inner_text("table.leaderboard tbody[data-entry=stuck]")
    assert 'raise RuntimeError("planted")' in page.inner_text("[data-name=log] pre")

    by_lpd = [row["label"] for row in sorted(rows, key=lambda r: r["lpd"] or 0) if row["lpd"]]
    for order in (by_lpd, by_lpd[::-1]):
        page.locator("table.leaderboard").get_by_role("button", name="lpd").last.click()
        assert list(leaderboard(page)) == [*order, "broken"]

    plot = page.locator("[data-name=pll-draws] .plot")
    plot.scroll_into_view_if_needed()
    plot.locator(".main-svg").first.wait_for()
    for visible in (False, True):
        page.locator("#entries").get_by_role("button", name="narrow").click()
        assert ("narrow" in leaderboard(page)) == ("narrow" in plot.evaluate(_TRACES)) == visible
        assert "good" in plot.evaluate(_TRACES)


@pytest.mark.slow
def test_all_charts_draw_on_a_dark_phone_and_markup_stays_text(visit, normal):
    page = visit(normal, viewport={"width": 375, "height": 700}, color_scheme="dark")
    draw_all(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.title() == "gallery on generated data: pplbench report"
    assert page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth)") == [14]
    assert page.text_content("[data-name=model-curve] .xtitle").startswith("</script><img src=x")
    assert page.text_content("[data-name=model-curve] .xtitle").endswith("</b>&amp;$\\bad$")
    assert not page.locator(".plot a[*|href], .plot tspan[style*=bold]").count()

    def grounds():
        paper = "document.querySelector('.plot').layout.paper_bgcolor"
        return page.evaluate(f"[getComputedStyle(document.body).colorScheme, {paper}]")

    dark = grounds()
    page.click("#theme")
    draw_all(page)
    assert (dark[0], grounds()) == ("dark", ["light", "#ffffff"]) and dark[1] != "#ffffff"


@pytest.mark.slow
def test_a_sweep_shows_its_curves_and_the_chosen_case(visit, sweep):
    page = visit(sweep)
    page.locator("[data-name=scaling-time]").scroll_into_view_if_needed()
    page.locator("[data-name=scaling-time] .scatterlayer .point").first.wait_for()
    page.get_by_label("Case", exact=True).select_option("n = 20, repeat 1")
    row = sweep.rows[-2]
    assert (row["label"], row["case"], row["repeat"]) == ("good", {"model.args.n": 20}, 1)
    assert agrees(leaderboard(page)["good"]["PLL"][0], row["pll"])


@pytest.mark.slow
def test_one_entrys_curves_over_named_cases_get_a_key(visit, normal, cli, tmp_path):
    def by_leaf(rows):
        return [rows[0] | {"case": {"model.args.leaf": leaf}} for leaf in ("flat", "bent")]

    cli("report", folder := edited(normal.folder, tmp_path / "run", by_leaf))
    key = visit(pplbench.load(folder)).locator("#overview .key span")
    assert key.all_text_contents() == ["leaf = flat", "leaf = bent"]


def test_a_new_chart_is_drawn_alone_and_among_panels(visit, normal, cli, tmp_path, monkeypatch):
    chart = Chart("new", "New", series=[Series("line", [1, 2], [3, 5], entry="good")])
    panels = Panels("among", "Among panels", layers=[chart])
    monkeypatch.setattr(sections, "cost", lambda fits: [chart, panels])
    cli("report", folder := edited(normal.folder, tmp_path / "run", lambda rows: rows[:1]))
    page = visit(pplbench.load(folder))
    for name in ("new", "among"):
        plot = page.locator(f"[data-name={name}] .plot")
        plot.scroll_into_view_if_needed()
        plot.locator(".js-line").wait_for()
        assert plot.evaluate("plot => plot.data[0].y") == [3, 5]


def test_a_run_in_which_every_fit_failed_says_why(visit, all_failed):
    page = visit(all_failed)
    assert page.inner_text("#verdict").startswith("No fit is ranked: broken (failed)")
    assert not page.locator(".plot").count()
    assert "no-such-package" in page.inner_text("#case")
    assert json.loads(page.inner_text("[data-name=spec] pre")) == all_failed.spec

    assert not visit.faults
    with page.expect_console_message():  # The watch on errors does work.
        page.evaluate("console.error('planted')")
    assert visit.faults.pop() == "planted"
