"""Labels, swept values and column names stay text, wherever they are shown."""

import contextlib
import csv
import io
import os
import re
import subprocess
from argparse import ArgumentParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import pplbench
from pplbench.cli import run as run_command
from pplbench.cli.running import resuming
from pplbench.store.names import case_name, file_name, fit_name
from tests.support.harness import Command, spec_of

TEXTS = [
    "../x",
    "=cmd()",
    "<script>",
    "$\\bad$",
    "[red]",
    "[/]:smile:{0}%s",
    '"it\'s" `id` $(id)',
    "-模型 Привет שלום",
    "a\x1b[2J\r=1\nb",
]
LABELS = ["../=cmd()<script>", "=$\\bad$ [red][/]", '-模型 "it\'s"\x1b[2J\r=1' + "é" * 300]
SWEPT = ["=../../$\\bad$[red]\x1b[2J", "+<script>模型"]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    with (folder / "table.csv").open("w", newline="", encoding="utf-8") as file:
        rows = np.random.default_rng(0).normal(size=(20, len(TEXTS))).tolist()
        writer = csv.writer(file)
        writer.writerows([[*TEXTS, "y"], *([*row, n % 2] for n, row in enumerate(rows))])
    spec = spec_of(
        {label: {} for label in LABELS},
        model={"class": "logistic_regression", "data": {"path": "table.csv", "target": "y"}},
        sweep={"ppls.0.inference.infer_args.=x": SWEPT},
        figures={"suffix": "svg"},
        save_samples=True,
    )
    with Command(folder, spec, "--out", "deep/down/run") as command:
        assert command.wait() == 0, command.output
    return pplbench.load(folder / "deep/down/run"), command.output


def test_files_stay_in_the_run_folder_under_plain_names(hostile):
    run = hostile[0].folder
    outside = {path.name for path in run.parents[2].rglob("*") if run not in path.parents}
    assert outside == {"table.csv", "spec.json", "output.txt", "deep", "down", "run"}
    for path in run.rglob("*"):
        assert re.fullmatch(r"\.?\w[\w.-]*", path.name, re.ASCII)


def test_no_csv_cell_is_a_formula(hostile):
    cells = set()
    for path in hostile[0].folder.rglob("*.csv"):
        with path.open(newline="", encoding="utf-8") as file:
            rows = list(csv.reader(file))
        assert len({len(row) for row in rows}) == 1
        cells.update(*rows)
    for cell in cells:
        if cell.lstrip().startswith(tuple("=+-@")):
            float(cell)
    assert {"'=cmd()", "../x", LABELS[0], f"'{LABELS[2]}", f"'{SWEPT[0]}"} <= cells


def test_json_and_netcdf_keep_the_very_text(hostile):
    run = hostile[0]
    assert [row["label"] for row in run.rows] == LABELS * 2
    assert [list(row["case"].values()) for row in run.rows[::3]] == [[text] for text in SWEPT]
    for path in run.folder.glob("cases/*/*.nc"):
        with xr.open_dataset(path) as saved:
            assert list(saved["ppl"].values) == LABELS
            if "beta" in saved:
                assert set(TEXTS[:-1]) < set(saved[saved["beta"].dims[-1]].values)
    assert len(list(run.folder.glob("cases/*/samples.nc"))) == 2


def test_plots_show_the_text_as_written(hostile):
    plots = list(hostile[0].folder.glob("cases/*/pll.svg"))
    assert len(plots) == 2
    for path in hostile[0].folder.rglob("*.svg"):
        assert not [tag for tag in ElementTree.parse(path).iter() if tag.tag.endswith("script")]
    assert all("=$\\bad$ [red][/]" in path.read_text() for path in plots)


def test_the_terminal_and_the_log_get_no_markup_or_control_codes(hostile):
    run, output = hostile
    for text in (output, (run.folder / "logging.txt").read_text()):
        assert text.replace("\n", "").isprintable()
        assert "=$\\bad$ [red][/] (=x = =../../$\\bad$[red]\\x1b[2J)" in text


def test_a_terminal_without_unicode_gets_escapes(cli, monkeypatch):
    screen = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    with contextlib.redirect_stdout(screen):
        assert cli(spec_of({"模型": {}}), "--dry-run").status == 0
    screen.flush()
    assert b"\\u6a21\\u578b: faulty" in screen.buffer.getvalue()


@pytest.mark.parametrize("text", [*TEXTS, "-x", "~", "*", "", "a\u200db"])
def test_a_shell_reads_the_resuming_command_as_it_was_meant(text):
    run_command.configure(parser := ArgumentParser())
    args = parser.parse_args([f"--only={text}", f"--out={text}x", "--", f"{text}.json"])
    command = resuming([], [args.spec], [("--only", text)], args, Path(args.out))
    assert command.isprintable()
    script = f'pplbench() {{ printf "%s\\0" "$@"; }}; {command}'
    words = subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout
    again = parser.parse_args(os.fsdecode(words).split("\0")[:-1])
    assert (again.only, Path(again.out), Path(again.spec)) == (
        [text],
        Path(args.out),
        Path(args.spec),
    )


@given(st.lists(st.text() | st.sampled_from([*TEXTS, "..", "a/b", "a-b"]), unique=True))
def test_different_texts_get_different_plain_file_names(texts):
    for name in (file_name, lambda t: fit_name(t, {}, 0), lambda t: case_name({"p": t}, 0)):
        names = {name(text) for text in texts}
        assert len(names) == len(texts)
        assert all(re.fullmatch(r"\w[\w-]{0,63}", name, re.ASCII) for name in names)
