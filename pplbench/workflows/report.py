"""Gathers run folders into one study, in which fits on the same data are ranked together."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pplbench.errors import InputError
from pplbench.records.result import grouped
from pplbench.report.study import Point, SavedFit, Source, Study, saved_fits
from pplbench.scoring.standings import results_in
from pplbench.spec.schema import SPEC
from pplbench.spec.sweep import expand
from pplbench.stats.ranks import ranked
from pplbench.store.folder import RunFolder


def gather(folders: Sequence[Path]) -> Study:
    """Raises `InputError` for a folder that holds no run's results."""
    places = {folder.resolve(): RunFolder(folder) for folder in folders}
    uses = Counter(place.name for place in places)
    names = {run: at.name if uses[at.name] == 1 else str(run.path) for at, run in places.items()}
    sources = [Source(name, run, run.manifest()) for run, name in names.items()]
    merged: dict[str, list[SavedFit]] = {}
    for source in sources:
        for key, fits in _points(source):
            merged.setdefault(key, []).extend(fits)
    claims = Counter((key, fit.label, fit.repeat) for key, fits in merged.items() for fit in fits)
    shared = {label for (_, label, _), count in claims.items() if count > 1}
    points = [_ranked_together(fits, shared, names) for fits in merged.values()]
    return Study(sources, _told_apart(points, names))


def _points(source: Source) -> Iterator[tuple[str, list[SavedFit]]]:
    """Each point's fits, under a key that another run shares only if their fits compare."""
    if not (fits := saved_fits(results_in(source.run), source.run)):
        raise InputError(
            f"{source.run.path} has no finished fit. Run its spec again with the same --out."
        )
    default = SPEC["properties"]["accuracy_threshold"]["default"]
    # Equal data do not make an equal model: its arguments may set the prior.
    terms = {
        _text(point): [spec["model"].get("args", {}), spec.get("accuracy_threshold", default)]
        for point, spec in expand(source.spec)
    }
    for alike in grouped(fits, lambda fit: fit.case):
        case, data = alike[0].case, next(filter(None, (fit.data for fit in alike)), None)
        settings = {path: v for path, v in case.items() if not path.startswith("model.args.")}
        yield _text([alike[0].model, terms.get(_text(case), case), settings, data]), alike


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def _ranked_together(
    fits: Sequence[SavedFit], shared_labels: set[str], names: Mapping[RunFolder, str]
) -> Point:
    fits = [
        replace(fit, label=f"{fit.label} ({names[fit.run]})") if fit.label in shared_labels else fit
        for fit in fits
    ]
    if len({fit.run for fit in fits}) > 1:
        case = max((fit.case for fit in fits), key=len)
        fits = ranked([replace(fit, case=case) for fit in fits])
    return Point(fits[0].model, fits[0].case, fits)


def _told_apart(points: Sequence[Point], names: Mapping[RunFolder, str]) -> list[Point]:
    titles = Counter((point.model, _text(point.case)) for point in points)
    unclear = {model for (model, _), count in titles.items() if count > 1}
    return [
        replace(point, model=f"{point.model} ({names[point.fits[0].run]})")
        if point.model in unclear
        else point
        for point in points
    ]
