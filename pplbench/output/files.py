"""Writes the files that are derived from a run's results: plots, and the original's outputs."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pplbench.models.figures import Figure, Line
from pplbench.original import outputs as original
from pplbench.output.accuracy_plot import PLOT, plot_accuracy
from pplbench.output.canvas import colours
from pplbench.output.model_plots import plot_figure
from pplbench.output.pll_plots import PLOTS, plot_pll
from pplbench.output.text import case_title
from pplbench.spec.schema import IMAGE_FORMATS
from pplbench.store.datasets import figure_from_tree
from pplbench.store.folder import EXPORTS, RunFolder
from pplbench.store.names import case_name, file_name
from pplbench.store.summary import Row, by_case, shared_point
from pplbench.verdicts.ranks import grouped

_DERIVED_FOLDERS = ("cases", "figures", EXPORTS, *original.FOLDERS)


def write_outputs(store: RunFolder, rows: Sequence[Row], spec: Mapping[str, Any]) -> None:
    """A run of one case has its files at the top; otherwise each case has a folder in `cases/`."""
    _remove_outdated(store.path)
    cases, palette, suffix = by_case(rows), colours(rows), spec["figures"]["suffix"]
    overlaid: list[Row] = []
    for case in cases:
        point, repeat, alone = case[0]["case"], case[0]["repeat"], len(cases) == 1
        folder = store.path if alone else store.path / "cases" / case_name(point, repeat)
        fits = [(row, store.fit(row["fit"])) for row in case if row["status"] == "ok"]
        scored = [original.Scored(row, fit, fit.read("scores")) for row, fit in fits]
        original.write(folder, scored, spec["save_samples"])
        curves = [(fit.row, fit.scores["log_likelihood"]) for fit in scored]
        curves = [(row, curve) for row, curve in curves if not np.isnan(curve).all()]
        if curves and spec["figures"]["generate_pll"]:
            for name in PLOTS if alone else PLOTS[:1]:
                plot_pll(folder / f"{name}.{suffix}", curves, palette)
        errors = [(fit.row, fit.scores["accuracy"]) for fit in scored if "accuracy" in fit.scores]
        if errors and spec["figures"]["generate_pll"]:
            plot_accuracy(folder / f"{PLOT}.{suffix}", errors, palette)
        for row, _, scores in scored:
            for name, tree in scores["figures"].items():
                if (figure := figure_from_tree(tree)).overlay:
                    overlaid.append(row | {"name": name, "figure": figure})
                else:
                    file = f"{file_name(row['label'])}-{file_name(name)}.{suffix}"
                    plot_figure(folder / "figures" / file, figure)
    several_sets = len({(row["data"], row["repeat"]) for row in overlaid}) > 1
    for fits_of_a_set in grouped(overlaid, lambda row: [row["name"], row["data"], row["repeat"]]):
        first, shared = fits_of_a_set[0], shared_point(fits_of_a_set)
        stem = file_name(first["name"])
        if several_sets:
            stem += f"-{case_name(shared, first['repeat'])}"
        plot_figure(store.path / "figures" / f"{stem}.{suffix}", _overlay(fits_of_a_set, shared))


def _overlay(rows: Sequence[Row], shared: Mapping[str, Any]) -> Figure:
    """The lines of each row's `figure` together, named by what tells them apart."""
    named = []
    for row in rows:
        lines = [layer for layer in row["figure"].layers if isinstance(layer, Line)]
        own = case_title({k: v for k, v in row["case"].items() if k not in shared}, None)
        for line in lines:
            words = [row["label"], own, line.name * (len(lines) > 1)]
            named.append(replace(line, name=", ".join(filter(None, words))))
    figure = rows[0]["figure"]
    title = ": ".join(filter(None, [figure.title, case_title(shared, None)]))
    return replace(figure, title=title, layers=named)


def _remove_outdated(folder: Path) -> None:
    """An earlier spec's plots and tables must not pass for this one's."""
    for name in _DERIVED_FOLDERS:
        shutil.rmtree(folder / name, ignore_errors=True)
    plots = [f"{name}.{suffix}" for name in (*PLOTS, PLOT) for suffix in IMAGE_FORMATS]
    for name in [*plots, *original.FILES]:
        (folder / name).unlink(missing_ok=True)
