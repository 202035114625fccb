"""`pplbench report`: rebuilding, merging, and exporting."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pplbench.plan.plan import make_plan
from pplbench.records.json_form import from_row, to_row
from pplbench.report.markup import latex, markdown
from pplbench.report.parts import Cell, Record, Table
from pplbench.stats.ranks import ranked
from pplbench.store.folder import RunFolder
from tests.report.gallery import MARKUP
from tests.report.reading import cells, edited, embedded, parts

MERGED = Path("outputs/report")


def timed(run, copy, label, seconds, **changes):
    """A copy of the run's entry `good`, as if it had taken that long to become accurate."""

    def change(rows):
        good = [row for row in rows if row["label"] == "good"]
        accuracy = good[0]["accuracy"] | {"low_s": 0.9 * seconds, "high_s": 1.1 * seconds}
        own = {"label": label, "time_to_accuracy_s": seconds, "accuracy": accuracy} | changes
        return list(map(to_row, ranked([from_row(row | own) for row in good])))

    return edited(run.folder, copy, change)


def ranks():
    return cells(parts(embedded(MERGED)["study"]["overview"], "ranks")[0])


def test_it_rebuilds_the_same_page_in_a_moved_folder(normal, cli, tmp_path):
    folder = edited(normal.folder, tmp_path / "moved", list)
    assert cli("report", folder).status == 0
    assert embedded(folder) == embedded(normal.folder)


@pytest.mark.slow
def test_it_imports_no_plugin_and_not_plotly(normal, tmp_path):
    folder = edited(normal.folder, tmp_path / "moved", list)
    script = (
        "import sys; from pplbench.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, "report", folder]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not [m for m in modules if re.match(r"pplbench_|plotly|pymc|pplbench\.execution", m)]


def test_runs_on_the_same_data_are_ranked_together(normal, cli, tmp_path):
    fast, slow = (timed(normal, tmp_path / name, "good", s) for name, s in (("a", 1), ("b", 4)))
    done = cli("report", slow, fast, fast)
    assert (
        "good (a) wins, with an error under 0.01 in 1.00 s: 4.0 times as fast as good (b)"
        in done.out
    )
    (table,) = parts(embedded(MERGED)["case-0"]["sections"], "leaderboard")
    assert {k: v["rank"]["value"] for k, v in cells(table).items()} == {
        "good (a)": 1,
        "good (b)": 2,
    }


@pytest.mark.parametrize("difference", ["data", "hardware", "prior", "threshold"])
def test_unlike_runs_are_not_ranked_together(normal, cli, tmp_path, difference):
    changes = {difference: "other"} if difference in ("data", "hardware") else {}
    slow = timed(normal, tmp_path / "b", "slow", 4, **changes)
    edits = {
        "prior": ('"class": "gallery"', '"class": "gallery", "args": {"scale": 2}'),
        "threshold": ('"iterations"', '"accuracy_threshold": 0.5, "iterations"'),
    }
    manifest = slow / "run.json"
    manifest.write_text(manifest.read_text().replace(*edits.get(difference, ("", ""))))
    done = cli("report", timed(normal, tmp_path / "a", "fast", 1), slow)
    assert "fast ranks first unopposed" in done.out and "slow ranks first unopposed" in done.out


def test_models_make_one_table_of_ranks_and_relative_cost(normal, cli, tmp_path):
    runs = [
        timed(normal, tmp_path / f"{model}-{label}", label, seconds, model=model)
        for model, times in (("one", (1, 4)), ("two", (6, 2)))
        for label, seconds in zip("xy", times, strict=True)
    ]
    assert cli("report", *runs, "--export", "md", "tex").status == 0
    x = {title: (cell["text"], cell["detail"]) for title, cell in ranks()["x"].items()}
    assert x == {"one": ("1", "1.0×, 1.00 s"), "two": ("2", "3.0×, 6.00 s")}
    exports = MERGED / "report-files"
    assert "| y | 2 (4.0×, 4.00 s) | 1 (1.0×, 2.00 s) |" in (exports / "ranks.md").read_text()
    assert "y & 2 (4.0$\\times$, 4.00 s) & 1 (" in (exports / "ranks.tex").read_text()


@pytest.mark.slow
def test_repeats_are_ranked_together_across_runs(sweep, cli, tmp_path):
    cli("report", timed(sweep, tmp_path / "a", "x", 6), timed(sweep, tmp_path / "b", "y", 2))
    costs = {title: cell["detail"] for title, cell in ranks()["x"].items()}
    assert costs == {"n = 200": "3.0×, 6.00 s", "n = 20": "3.0×, 6.00 s"}


def test_a_fit_without_a_rank_gets_its_reason_and_no_cost(normal, all_failed, cli):
    cli("report", normal.folder, all_failed.folder)
    assert ranks()["narrow"] == {
        "gallery": {"text": "", "detail": f"biased, error {normal.rows[1]['error']:.2f}"},
        "means": {"text": "-"},
    }
    assert ranks()["missing"]["means"]["detail"] == "not available"


@pytest.mark.slow
def test_every_kind_of_figure_exports(normal, cli, tmp_path):
    folder = edited(normal.folder, tmp_path / "run", lambda rows: [rows[0] | {"label": MARKUP}])
    assert cli("report", folder, "--export", "svg").status == 0
    files = list((folder / "report-files").iterdir())
    kinds = {re.split(r"[-.]", file.name)[0] for file in files}
    assert kinds >= {"pll", "accuracy", "time", "rhat", "trace", "ranks", "posterior", "panels"}
    for file in files:
        assert not [tag for tag in ElementTree.parse(file).iter() if tag.tag.endswith("script")]


def test_figures_export_as_pdf_and_png(normal, cli, tmp_path):
    folder = edited(normal.folder, tmp_path / "run", lambda rows: rows[-1:])
    fit = RunFolder(folder).fit(normal.rows[-1]["fit"])
    fit.write("scores", fit.read("scores") | {"figures": {}})  # They are slow to draw.
    cli("report", folder, "--export", "pdf", "--export", "png")
    assert (folder / "report-files/time.pdf").read_bytes().startswith(b"%PDF")
    assert (folder / "report-files/time.png").read_bytes().startswith(b"\x89PNG")


_TEXTS = st.lists(st.sampled_from([*"\\`*_[]()<>|~&$#%^{}!a1", "&lt;", "<b>"]), min_size=1).map(
    "".join
)


def table_of(text):
    return Table("t", "", columns=[text, text], records=[Record(text, [Cell(text)])])


@given(_TEXTS)
def test_text_survives_markdown(text):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown(table_of(text)))
    children = [token.children for token in tokens if token.type == "inline"]
    assert [[(c.type, c.content) for c in cell] for cell in children] == [[("text", text)]] * 4


@given(_TEXTS)
def test_latex_gets_no_command_from_text(text):
    line = latex(table_of(text)).splitlines()[4]
    allowed = (
        r"\\text(backslash|ascii(circum|tilde|grave)|less|greater|bar)\{\}|\\[#$%&_{}]|\{[][*]\}"
    )
    left, right = re.sub(allowed, "a", line.removesuffix(r" \\")).split(" & ")
    assert left == right and len(left) == len(text) and re.fullmatch(r"[\w()!;]+", left)


def test_bad_input_is_refused_with_its_remedy(normal, cli, tmp_path):
    (tmp_path / "file").touch()
    empty = edited(normal.folder, tmp_path / "empty", lambda rows: [])
    cut = edited(normal.folder, tmp_path / "cut", lambda rows: [{"label": "x"}])
    for arguments, words in [
        ([normal.folder, "nowhere"], "nowhere is not a run folder"),
        ([empty], "has no finished fit"),
        ([cut], "lacks figures"),
        ([normal.folder, "--out", "file/below"], "Choose another --out"),
    ]:
        done = cli("report", *arguments)
        assert done.status == 2 and words in done.err
    assert not MERGED.exists()


def test_a_partial_folder_reports_what_it_has_and_follows_no_link(normal, cli, tmp_path):
    folder = edited(normal.folder, tmp_path / "run", lambda rows: rows[:4])
    shutil.rmtree(folder / "fits")
    (tmp_path / "private.txt").write_text("not for sharing")
    (log := folder / "fits" / normal.rows[3]["fit"] / "log.txt").parent.mkdir(parents=True)
    log.symlink_to(tmp_path / "private.txt")
    assert "it holds 4 of 6 fits" in cli("report", folder).out
    case = embedded(folder)["case-0"]
    assert parts(case["sections"], "leaderboard") and "is missing or damaged" in str(case)
    assert "not for sharing" not in str(case)


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[2].glob("configs/poster/*.json")))
def test_the_posters_specs_are_valid(path):
    assert {entry.resources.timeout for _, entry in make_plan(path).fits()} == {600}
