"""The script that fills docs/results.md."""

import pytest

import pplbench
from benchmarks import poster

PUBLISHED = poster.Published("47.06", "1, 2, 3")


@pytest.fixture(scope="module")
def run(toy_spec, tmp_path_factory):
    folder = tmp_path_factory.mktemp("poster")
    spec = toy_spec(good={}, slow={"fault": "hang", "after": 1, "pids": str(folder / "pids")})
    spec["ppls"][1]["timeout"] = 8
    return pplbench.run(spec, folder / "run", progress=False)


def test_results_and_timeouts_stand_beside_the_posters_figures(run):
    table = poster.beside_poster(run, {"slow": PUBLISHED})
    page = poster.filled("Before\n<!-- t -->\nold\n<!-- t -->\nAfter", {"t": table})
    good, slow = page.splitlines()[5:7]
    assert good.startswith("| good | 1 |") and f"{run.rows[0]['rhat_max']:.3f}" in good
    assert "timeout, after 1 of 4 trials" in slow and slow.endswith("| 47.06 | 1, 2, 3 |")
    assert "old" not in page and poster.filled(page, {"t": table}) == page


def test_a_row_of_the_poster_without_a_counterpart_is_refused(run):
    with pytest.raises(SystemExit, match=r"no result or timeout for \['stan-nuts'\]"):
        poster.beside_poster(run, {"stan-nuts": PUBLISHED})
    with pytest.raises(SystemExit, match="no place for t"):
        poster.filled("<!-- t -->", {"t": ""})


def test_the_page_holds_every_row_of_the_poster():
    page = poster.PAGE.read_text()
    for name, rows in poster.POSTER.items():
        table = page.split(f"<!-- {name} -->")[1]
        for label, (seconds, rates) in rows.items():
            (line,) = (line for line in table.splitlines() if line.startswith(f"| {label} |"))
            assert line.endswith(f"| {seconds} | {rates} |")
