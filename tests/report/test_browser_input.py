"""The page by touch and by keyboard, its downloads, and its labels at both widths."""

import re

import pytest
from matplotlib.image import imread

import pplbench
from tests.report.browsing import PHONE, chart, draw_all, ranges, toggle
from tests.report.gallery import MARKUP
from tests.report.reading import edited

_COLLISIONS = """() => [...document.querySelectorAll('.plot')].flatMap(plot => {
    const ticks = [...plot.querySelectorAll('.xtick text, .ytick text')];
    const meet = (a, b) =>
        a.left < b.right + 2 && b.left < a.right + 2 && a.top < b.bottom && b.top < a.bottom;
    return ticks.flatMap((one, i) => ticks.slice(0, i)
        .filter(other => meet(one.getBoundingClientRect(), other.getBoundingClientRect()))
        .map(other => [plot.ariaLabel, one.textContent, other.textContent]));
})"""
_UNDER_THE_BAR = """() => document.activeElement.closest('main') &&
    document.activeElement.getBoundingClientRect().top <
    document.querySelector('#bar').getBoundingClientRect().bottom"""


def spans(card):
    left, right, bottom, top = ranges(card)
    return [right - left, top - bottom]


def touch(page, *steps):
    """Each step has the fingers' places."""
    session = page.context.new_cdp_session(page)
    kinds = ["touchStart", *["touchMove"] * (len(steps) - 1), "touchEnd"]
    for kind, places in zip(kinds, [*steps, []], strict=True):
        points = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(places)]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def test_two_fingers_zoom_a_chart_and_one_scrolls_the_page(visit, normal):
    page = visit(normal, "#at=accuracy", **PHONE)
    card = chart(page, "accuracy")
    whole, box = spans(card), card.locator(".nsewdrag").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    touch(page, *([(x - reach, y), (x + reach, y)] for reach in (20, 40, 60, 80)))
    card.get_by_text("Reset").wait_for()
    assert spans(card) == pytest.approx([span / 4 for span in whole], rel=0.01)
    assert page.evaluate("visualViewport.scale") == 1

    card.get_by_text("Reset").tap()
    assert spans(card) == pytest.approx(whole)
    card.get_by_label("Zoom in").tap()
    assert spans(card) == pytest.approx([span * 2 / 3 for span in whole], rel=0.01)

    before, zoomed = page.evaluate("scrollY"), ranges(card)
    touch(page, *([(x, y - moved)] for moved in (0, 30, 60, 90)))
    page.wait_for_function("before => scrollY > before", arg=before)
    assert ranges(card) == zoomed


def test_keys_zoom_move_and_reset_a_chart(visit, normal):
    page = visit(normal)
    card = chart(page, "accuracy")
    whole, (width, height) = ranges(card), spans(card)
    card.get_by_label("Save as PNG").focus()
    for key in ("Tab", "+"):
        page.keyboard.press(key)
    assert spans(card) == pytest.approx([width * 2 / 3, height * 2 / 3], rel=0.01)
    left, _, bottom, _ = ranges(card)
    page.keyboard.press("ArrowRight")
    assert ranges(card)[0] > left and ranges(card)[2] == pytest.approx(bottom, abs=0.01)
    page.keyboard.press("0")
    assert ranges(card) == pytest.approx(whole)


def test_a_models_scatter_fits_its_card_and_zooms(visit, normal):
    plot = visit(normal).locator(".Points .plot")
    plot.scroll_into_view_if_needed()
    plot.locator(".main-svg").first.wait_for()
    assert plot.evaluate("plot => plot.layout.height === plot.clientHeight")
    extent = "({layout}) => (layout.scene ?? layout).xaxis.range.reduce((a, b) => b - a)"
    whole = plot.evaluate(extent)
    plot.press("+")
    assert plot.evaluate(extent) == pytest.approx(whole * 2 / 3, rel=0.01)


def test_the_verdict_leads_and_the_keyboard_gets_around(visit, normal):
    page = visit(normal, viewport={"width": 1000, "height": 700})
    assert page.locator("h1 + #verdict").is_visible()
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    assert page.locator("#leaderboard :focus").count()

    links = page.locator("#contents a")
    assert links.all_inner_texts() == page.locator("h2").all_inner_texts()
    links.get_by_text("Convergence").press("Enter")
    assert page.locator("#convergence:focus").count() and not page.evaluate(_UNDER_THE_BAR)
    for _ in range(25):
        page.keyboard.press("Shift+Tab")
        assert not page.evaluate(_UNDER_THE_BAR)


def test_a_saved_chart_has_its_own_name_a_title_and_a_legend(visit, normal):
    page = visit(normal)
    page.evaluate("""() => {
        const original = Plotly.toImage;
        Plotly.toImage = (figure, options) => original(window.saved = figure, options);
    }""")
    toggle(page, "stuck")
    page.get_by_label("Show in Chains").select_option("narrow")

    def save(card):
        with page.expect_download() as download:
            card.get_by_label("Save as PNG").first.click()
        assert imread(download.value.path(), "png").std() > 0
        legend = "saved.data.filter(one => one.showlegend !== false).map(one => one.name)"
        title, names = page.evaluate(f"[saved.layout.title.text, {legend}]")
        return download.value.suggested_filename, title, names

    file, title, legend = save(chart(page, "accuracy"))
    assert file == "error-against-time_gallery-on-generated-data.png"
    assert title == "Error against time" and {"good", "narrow"} < set(legend) and len(legend) == 3
    file, _, legend = save(chart(page, "trace-mu[2]"))
    assert file.startswith("trace-of-mu-2_narrow_") and legend == [f"chain {i}" for i in "1234"]
    file, title, _ = save(page.locator(".HeatMap"))
    assert re.fullmatch(r"\w[\w-]*\.png", file) and "<" in MARKUP and "<" not in title


@pytest.mark.parametrize("width", [320, 1000])
def test_no_tick_labels_meet(visit, normal, cli, tmp_path, width):
    def fast(rows):  # Long figures, and long labels that leave them little room
        rates = {"ess_per_s": {"min": 1.1e6, "median": 2e6, "max": 9e6}}
        return [row | rates | {"label": f"a-long-label-of-{row['label']}"} for row in rows]

    cli("report", folder := edited(normal.folder, tmp_path / "run", fast))
    page = visit(pplbench.load(folder), viewport={"width": width, "height": 700})
    draw_all(page)
    assert page.locator(".xtick").count() > 30 and page.evaluate(_COLLISIONS) == []
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_an_infinite_r_hat_is_infinite_in_its_cell_and_its_tooltip(visit, make_run, toy_spec):
    frozen = {"spread": 0, "needs_warmup": 9999}
    page = visit(make_run("frozen", toy_spec(frozen=frozen) | {"iterations": 40}))
    assert page.locator("table.leaderboard td", has_text=re.compile("^infinite$")).count() == 1
    card = chart(page, "rhat")
    card.locator(".point").first.hover(force=True)
    assert re.search(r"\]infinite$", card.locator(".hovertext").text_content())
