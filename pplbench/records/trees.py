"""Records that hold arrays, as trees for `save_tree`. Unlike netCDF, these keep any `attrs`."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import xarray as xr

from pplbench.records import figures
from pplbench.records.models import Findings, Problem
from pplbench.records.scores import ErrorCurve, Scores

_PARTS = ("train", "test", "truth")
_LAYERS = {
    layer.__name__: layer
    for layer in (figures.Line, figures.Points, figures.HeatMap, figures.Images)
}


def dataset_to_tree(dataset: xr.Dataset) -> dict[str, Any]:
    # xarray would turn the arrays among the attributes into lists.
    bare = dataset.copy()
    bare.attrs = {}
    return bare.to_dict(data="array") | {"attrs": dataset.attrs}


def problem_to_tree(problem: Problem) -> dict[str, Any]:
    return {part: dataset_to_tree(getattr(problem, part)) for part in _PARTS}


def problem_from_tree(tree: Mapping[str, Any]) -> Problem:
    train, test, truth = (xr.Dataset.from_dict(tree[part]) for part in _PARTS)
    return Problem(train, test, truth, tree["notes"])


def scores_to_tree(scores: Scores) -> dict[str, Any]:
    tree = {
        "log_likelihood": scores.log_likelihood,
        "times": scores.times,
        "diagnostics": dataset_to_tree(scores.diagnostics),
        "arrays": dataset_to_tree(scores.findings.arrays),
        "figures": {name: _figure_to_tree(each) for name, each in scores.findings.figures.items()},
    }
    if scores.reference is not None:
        tree |= {"accuracy": scores.accuracy, "reference": dataset_to_tree(scores.reference)}
    return tree


def scores_from_tree(tree: Mapping[str, Any]) -> Scores:
    drawn = {name: _figure_from_tree(figure) for name, figure in tree["figures"].items()}
    return Scores(
        tree["log_likelihood"],
        tree["times"],
        xr.Dataset.from_dict(tree["diagnostics"]),
        Findings(figures=drawn, arrays=xr.Dataset.from_dict(tree["arrays"])),
        ErrorCurve(**tree["accuracy"]) if "accuracy" in tree else None,
        xr.Dataset.from_dict(tree["reference"]) if "reference" in tree else None,
    )


def _figure_to_tree(figure: figures.Figure) -> dict[str, Any]:
    return asdict(figure) | {"kinds": [type(layer).__name__ for layer in figure.layers]}


def _figure_from_tree(tree: Mapping[str, Any]) -> figures.Figure:
    fields = dict(tree)
    pairs = zip(fields.pop("kinds"), fields.pop("layers"), strict=True)
    return figures.Figure(layers=[_LAYERS[kind](**layer) for kind, layer in pairs], **fields)
