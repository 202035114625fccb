"""Writes what is derived from results as files: a run's own, and a report's exports."""

import math
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pplbench.records.result import Result, by_case, grouped, shared_point
from pplbench.report import original_files, sections
from pplbench.report.charts import model
from pplbench.report.charts.cost import accuracy
from pplbench.report.charts.prediction import ORIGINAL_PLOTS, original_plot
from pplbench.report.drafts import Drafts
from pplbench.report.image import draw
from pplbench.report.markup import latex, markdown
from pplbench.report.parts import Chart, Panels, Part, Table, colours
from pplbench.report.study import SavedFit, Study, saved_fits, succeeded
from pplbench.report.text import case_title, joined
from pplbench.spec.schema import IMAGE_FORMATS
from pplbench.store.folder import EXPORTS, RunFolder
from pplbench.store.names import case_name, file_name
from pplbench.worker.files import replacing

_MARKUP = {"md": markdown, "tex": latex}


def write_outputs(
    store: RunFolder, results: Sequence[Result], spec: Mapping[str, Any], drafts: Drafts
) -> None:
    """After `remove_outdated`."""
    palette, cases = colours(results), by_case(saved_fits(results, store))
    with_overlays: list[SavedFit] = []
    for case in cases:
        names = write_case(case, spec, palette, len(cases) == 1, drafts)
        with_overlays += [fit for fit in case if fit.fit in names]
    for stem, chart in _overlays(with_overlays):
        draw(store.path / "figures" / f"{stem}.{spec['figures']['suffix']}", chart, palette)


def write_case(
    case: Sequence[SavedFit],
    spec: Mapping[str, Any],
    palette: Mapping[str, str],
    alone: bool,
    drafts: Drafts,
) -> list[str]:
    """At the top if it is `alone`, and else in `cases/`. Returns the fits that have overlays."""

    def write() -> list[str]:
        folder, fits, suffix = case[0].run.path, succeeded(case), spec["figures"]["suffix"]
        if not alone:
            folder = folder / "cases" / case_name(case[0].case, case[0].repeat)
            shutil.rmtree(folder, ignore_errors=True)
        if "model" in spec or spec["save_samples"]:  # No script for PPL Bench 0.0.3 has `models`.
            original_files.write(folder, fits, spec["save_samples"])
        if spec["figures"]["generate_pll"]:
            plots = [original_plot(view, fits) for view in ORIGINAL_PLOTS[: None if alone else 1]]
            for chart in [*plots, next(accuracy(fits, math.inf))]:
                if chart.series:
                    draw(folder / f"{chart.name}.{suffix}", chart, palette)
        figures = [(fit, *named) for fit in fits for named in fit.scores.findings.figures.items()]
        for fit, name, figure in figures:
            if not figure.overlay:
                file = f"{file_name(fit.label)}-{file_name(name)}.{suffix}"
                draw(folder / "figures" / file, model.whole(name, figure), palette)
        return [fit.fit for fit, _, figure in figures if figure.overlay]

    return drafts.of("files", case, [palette, alone], write)


def _overlays(fits: Sequence[SavedFit]) -> Iterator[tuple[str, Chart]]:
    data_sets = grouped(fits, lambda fit: [fit.data, fit.repeat])
    for alike in data_sets:
        shared = shared_point(alike)
        ending = f"-{case_name(shared, alike[0].repeat)}" * (len(data_sets) > 1)
        for name, chart in model.overlaid(alike, math.inf).items():
            title = joined(": ", chart.title, case_title(shared))
            yield file_name(name) + ending, replace(model.by_colour(chart), title=title)


def remove_outdated(folder: Path) -> None:
    """An earlier spec's plots and tables must not pass for this one's."""
    for name in ("cases", "figures", EXPORTS, *original_files.FOLDERS):
        shutil.rmtree(folder / name, ignore_errors=True)
    plots = [f"{name}.{end}" for name in (*ORIGINAL_PLOTS, "accuracy") for end in IMAGE_FORMATS]
    for name in [*plots, *original_files.FILES]:
        (folder / name).unlink(missing_ok=True)


def export(study: Study, folder: Path, formats: Collection[str]) -> None:
    """Each of the report's tables and charts as a file. Of several cases, each gets a folder."""
    palette = colours(study.fits)
    for place, part in _parts(study, folder):
        stem = "-".join(map(file_name, filter(None, [part.name, part.tab])))
        for suffix in formats:
            if isinstance(part, Table) and suffix in _MARKUP:
                with replacing(place / f"{stem}.{suffix}", durable=False) as partial:
                    partial.write_text(_MARKUP[suffix](part), encoding="utf-8")
            elif isinstance(part, Chart | Panels) and suffix not in _MARKUP:
                draw(place / f"{stem}.{suffix}", part, palette)


def _parts(study: Study, folder: Path) -> Iterator[tuple[Path, Part]]:
    """A part that stands alone needs its section's note."""
    places = [(folder, sections.across_cases(study, 1)), (folder, sections.closing(study))]
    for title, fits in study.cases:
        place = folder if len(study.cases) == 1 else folder / "cases" / file_name(title)
        places.append((place, sections.of_case(fits, 1)))
    for place, contents in places:
        for section in contents:
            for part in section.parts:
                yield place, replace(part, note=joined(" ", section.note, part.note))
