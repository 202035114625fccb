"""A column or a chart that is described in one place reaches every renderer."""

import io
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console

from pplbench.records.figures import Figure, Line
from pplbench.report import sections
from pplbench.report.charts.model import whole
from pplbench.report.files import export
from pplbench.report.image import draw
from pplbench.report.page import write_page
from pplbench.report.parts import Axis, Chart, Series
from pplbench.report.tables import columns
from pplbench.report.terminal import print_results
from pplbench.workflows.report import gather
from tests.report.reading import cells, embedded, parts

RELEASED = Path(__file__).parents[1] / "released" / "format-1" / "reference"


@pytest.fixture
def study(tmp_path):
    return gather([shutil.copytree(RELEASED, tmp_path / "run")])


@pytest.fixture
def new_column():
    column = columns.Column(
        "weeks", lambda result: columns.figure(result.trials / 7, 5), explanation="A trial a day."
    )
    for table in (columns.COST, columns.LEADERBOARD):
        table.append(column)
    yield column
    for table in (columns.COST, columns.LEADERBOARD):
        table.remove(column)


def test_a_column_shows_in_the_terminal_on_the_page_and_in_latex(study, new_column, tmp_path):
    console = Console(file=io.StringIO(), width=80)
    print_results(study.fits, tmp_path, console)
    write_page(study, tmp_path / "report.html")
    export(study, tmp_path, ["tex", "md"])

    text = new_column.cell(study.fits[0]).text
    (table,) = parts(embedded(tmp_path)["case-0"]["sections"], "leaderboard")
    assert cells(table)[study.fits[0].label]["weeks"]["text"] == text
    exported = [(tmp_path / f"leaderboard.{suffix}").read_text() for suffix in ("tex", "md")]
    for shown in (console.file.getvalue(), *exported):
        assert "weeks" in shown and shown.count(text) == len(study.fits)
    assert all("A trial a day." in shown for shown in (table["note"], *exported))


def test_a_column_that_is_blank_for_all_is_left_out(study):
    blank = columns.Column("nothing", lambda result: columns.figure(None, detail="unseen"))
    assert list(columns.filled([blank, columns.INFER], study.fits)) == [columns.INFER]


def test_a_chart_is_drawn_on_the_page_and_as_an_image(study, tmp_path, monkeypatch):
    line = Series("line", [1, 2], [3, 5], entry=study.labels[0])
    chart = Chart("new", "A new chart", series=[line], x=Axis("furlongs"))
    monkeypatch.setattr(sections, "cost", lambda fits: [chart])
    shutil.rmtree(study.sources[0].run.path / "fits")  # The other charts are slow to draw.
    write_page(study, tmp_path / "report.html")
    export(study, tmp_path, ["svg"])

    (shown,) = parts(embedded(tmp_path)["case-0"]["sections"], "new")
    assert shown["title"] == chart.title and shown["series"][0]["y"] == [3, 5]
    picture = (tmp_path / "new.svg").read_text()
    assert all(words in picture for words in (chart.title, "furlongs", line.entry))


def test_a_short_logarithmic_axis_in_an_image_has_plain_labels(tmp_path):
    dots = Series("dots", [0.09, 0.55], [1, 2])
    draw(tmp_path / "f.svg", Chart("f", "F", series=[dots], x=Axis(log=True)), {})
    labels = re.findall(r"<!-- (.*) -->", (tmp_path / "f.svg").read_text())
    assert labels[:3] == ["0.1", "0.2", "0.5"]


def test_a_models_figure_is_whole_in_its_file_and_each_line_has_a_colour(tmp_path):
    x = np.arange(1000)
    figure = whole("f", Figure("F", [Line(x, x + i, 0, x + 9, f"line {i}") for i in range(6)]))
    (chart,) = figure.layers
    assert [(len(line.x), line.colour) for line in chart.series] == [(1000, i) for i in range(6)]
    draw(tmp_path / "f.svg", figure, {})
    assert "line 5" in (tmp_path / "f.svg").read_text()
