"""What a report is about, in a few words: the posterior, or the model and its data."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from pplbench.report.sentences.targets import suite_title
from pplbench.report.study import Study
from pplbench.report.text import joined

_MOST_NAMES = 3


def title(study: Study) -> str:
    if suite := suite_title(study):
        return suite
    specs = [
        (point.fits[0].model, study.sources_of(point.fits[:1])[0].spec_at(point.case))
        for point in study.points
    ]
    names = list(dict.fromkeys(_subject(model, spec) for model, spec in specs))
    if len(names) > _MOST_NAMES:
        return f"{names[0]} and {len(names) - 1:,} others"
    sizes = {_size(spec) for _, spec in specs}
    return joined(", ", "; ".join(names), sizes.pop() if len(names) == len(sizes) == 1 else "")


def _subject(model: str, spec: Mapping[str, Any]) -> str:
    """Several kinds of model keep the name that matters in their arguments."""
    args, data = _args(spec), _file(spec.get("model", {}).get("data", {}).get("path"))
    if isinstance(posterior := args.get("posterior"), str):
        return posterior
    if model == "custom":  # Its first program defines it.
        return joined(" on ", _file(spec["ppls"][0].get("program")) or model, data)
    dataset = args["dataset"] if isinstance(args.get("dataset"), str) else ""
    return f"{model} on {dataset or data or 'generated data'}"


def _size(spec: Mapping[str, Any]) -> str:
    args = {} if "data" in spec.get("model", {}) else _args(spec)
    return ", ".join(f"{key} = {args[key]:,}" for key in ("n", "k") if type(args.get(key)) is int)


def _args(spec: Mapping[str, Any]) -> Mapping[str, Any]:
    return spec.get("model", {}).get("args", {})


def _file(path: object) -> str:
    return PurePath(path).name if isinstance(path, str) else ""
