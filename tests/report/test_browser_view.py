"""What a reader chooses survives Back, reload and sharing; and a copied spec runs."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

import pplbench
from tests.report.browsing import agrees, chart, draw_all, leaderboard, ranges, toggle
from tests.report.gallery import MARKUP
from tests.report.reading import edited

_CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}


def menus(page):
    return page.get_by_label("Case", exact=True), page.get_by_label("Show in Chains")


def assert_shows(page, run, n, repeat, entry):
    """Both in its menus, and in its figures."""
    case, chains = menus(page)
    expect(case.locator("option:checked")).to_have_text(f"n = {n}, repeat {repeat}")
    expect(chains).to_have_value(entry)
    which = entry, {"model.args.n": n}, repeat
    (row,) = (r for r in run.rows if (r["label"], r["case"], r["repeat"]) == which)
    assert agrees(leaderboard(page)[entry]["PLL"][0], row["pll"])
    first = chart(page, "trace-mu[0]").locator(".plot").evaluate("plot => plot.data[0].y[0]")
    assert first == pytest.approx(float(run.posterior(*which)["mu"][0, 0, 0]), abs=1e-3)


def test_back_forward_and_reload_keep_the_menus_and_the_page_together(visit, sweep):
    page = visit(sweep)
    case, chains = menus(page)
    first = chains.input_value()
    other = {"good": "wide", "wide": "good"}[first]
    chains.select_option(other)
    case.select_option("n = 20, repeat 1")
    assert_shows(page, sweep, 20, 1, other)
    page.goto("about:blank")
    page.go_back()
    assert_shows(page, sweep, 20, 1, other)
    page.reload()
    assert_shows(page, sweep, 20, 1, other)
    page.go_back()
    assert_shows(page, sweep, 200, 0, other)
    page.go_back()
    assert_shows(page, sweep, 200, 0, first)
    page.go_forward()
    assert_shows(page, sweep, 200, 0, other)


def test_a_shared_link_opens_the_same_view(visit, sweep):
    page = visit(sweep)
    menus(page)[0].select_option("n = 20, repeat 0")
    page.locator("table.leaderboard").get_by_role("button", name="PLL").click()
    toggle(page, "wide")
    page.click("#theme")
    chart(page, "accuracy").get_by_label("Zoom in").click()
    page.locator("#contents").get_by_text("Accuracy").click()

    shared = visit(sweep, "#" + page.url.partition("#")[2])
    expect(shared.locator("#accuracy h2")).to_be_in_viewport()
    assert ranges(chart(shared, "accuracy")) == ranges(chart(page, "accuracy"))
    assert shared.locator("th[aria-sort]").inner_text() == "PLL"
    assert list(leaderboard(shared)) == ["good"] and shared.inner_text("#theme") == "Light"
    assert_shows(shared, sweep, 20, 0, "good")


def test_a_damaged_link_opens_the_first_view(visit, sweep):
    fragment = "#case=9&show.chains=x&hide=x&sort.leaderboard=x&zoom.1.accuracy=1_1*x&at=%"
    page, plain = visit(sweep, fragment), visit(sweep)
    assert leaderboard(page) == leaderboard(plain)
    assert ranges(chart(page, "accuracy")) == ranges(chart(plain, "accuracy"))


def test_a_hidden_entry_leaves_no_trace_and_the_zoom_stays(visit, normal):
    page = visit(normal)
    card = chart(page, "accuracy")
    box = card.locator(".nsewdrag").bounding_box()
    whole = ranges(card)
    page.mouse.move(box["x"] + 100, box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + 400, box["y"] + 160, steps=3)
    page.mouse.up()
    card.get_by_text("Reset").wait_for()
    zoomed = ranges(card)

    page.get_by_label("Show in Chains").select_option("stuck")
    for label in ("stuck", "broken", MARKUP):
        toggle(page, label)
    draw_all(page)
    words = page.inner_text("main").partition("The spec")[0]
    assert "stuck" not in words and "broken" not in words
    page.reload()
    assert MARKUP not in leaderboard(page) and ranges(chart(page, "accuracy")) == zoomed != whole
    assert "Failures" not in page.inner_text("#contents") + page.inner_text("main")
    for label in ("good", "narrow"):
        toggle(page, label)
    draw_all(page)
    assert all(page.locator(".plot:visible").evaluate_all("all => all.map(p => p.data.length)"))
    assert page.locator("#chains").is_hidden() and page.locator("#cost").is_visible()


def test_what_lies_below_the_view_is_named_only_while_it_does(visit, make_run, toy_spec):
    run = make_run("lost", toy_spec(a={}, b={}, lost={"needs_warmup": 9999, "spread": 300}))
    page = visit(run)
    card, said = chart(page, "pll-draws"), "Below this view: lost."
    assert said in card.inner_text()
    card.get_by_text("Show all").click()
    assert "Below" not in card.inner_text()
    card.get_by_text("Reset").click()
    assert said in card.inner_text()
    toggle(page, "lost")
    assert "Below" not in card.inner_text()


def test_the_spec_that_is_copied_gives_the_chosen_case_again(visit, sweep, cli):
    page = visit(sweep, **_CLIPBOARD)
    menus(page)[0].select_option("n = 20, repeat 1")
    card = page.locator("[data-name=case-spec]")
    card.get_by_role("button", name="Copy").click()
    page.wait_for_function("() => navigator.clipboard.readText()")
    Path("spec.json").write_text(page.evaluate("navigator.clipboard.readText()"))
    program, *arguments = card.locator(".note").inner_text().partition("run: ")[2].split()
    assert program == "pplbench" and cli(*arguments, "--out", "again").status == 0
    rows = pplbench.load("again").rows
    assert len(rows) == 4
    assert [row["pll"] for row in rows[-2:]] == [row["pll"] for row in sweep.rows[-2:]]


def test_a_spec_is_copied_as_json_even_without_the_clipboard_api(visit, all_failed, cli, tmp_path):
    folder = edited(all_failed.folder, tmp_path / "run", list)
    manifest = json.loads((folder / "run.json").read_text())
    manifest["spec"]["ppls"][0]["legend"]["name"] = "no\xa0break\x7f é"
    (folder / "run.json").write_text(json.dumps(manifest))
    cli("report", folder)
    page = visit(pplbench.load(folder), **_CLIPBOARD)
    page.evaluate("navigator.clipboard.writeText = undefined")
    page.locator("[data-name=spec]").get_by_role("button", name="Copy").click()
    assert json.loads(page.evaluate("navigator.clipboard.readText()")) == manifest["spec"]


def test_a_log_opens_at_its_exception(visit, all_failed):
    log = visit(all_failed, viewport={"width": 320, "height": 600}).locator("[data-name=log] pre")
    frame, text = log.bounding_box(), log.locator("code").bounding_box()
    assert text["y"] < frame["y"] and text["y"] + text["height"] <= frame["y"] + frame["height"]
