"""A plugin: the toy model again, with every kind of figure, and markup in all its names."""

from pathlib import Path

import numpy as np

import pplbench
from tests.support.toy.toy_model import Means

MARKUP = '</script><img src=x onerror="document.title=1"><b>%{x}</b>&amp;$\\bad$'
_ARGS = {"n": {"type": "integer", "default": 20}, "k": {"type": "integer", "default": 3}}


class Gallery(Means):
    def variables(self, data):
        return {"mu": pplbench.Variable({"component": [MARKUP, *map(str, range(1, self.k))]})}

    def evaluate(self, draws, problem, extras):
        rng, x = np.random.default_rng(0), np.arange(1, 6)
        curve = pplbench.Line(x, np.log(x), np.log(x) - 0.1, np.log(x) + 0.1, MARKUP)
        layers = [
            pplbench.Points(rng.normal(size=(50, 3)), "cloud"),
            pplbench.HeatMap([[0.9, 0.1], [np.nan, 0.8]], [MARKUP, "b"], ["a", "b"], MARKUP),
            pplbench.Images(rng.random((4, 5, 5)), "pictures"),
        ]
        figures = {
            "curve": pplbench.Figure("Curves", [curve], MARKUP, "y", overlay=True),
            "../panels": pplbench.Figure(MARKUP, layers, MARKUP, "y"),
        }
        return pplbench.Findings({MARKUP: float(draws["mu"].mean())}, figures)


@pplbench.hookimpl
def pplbench_models():
    return [pplbench.ModelInfo("gallery", "gallery.py:Gallery", args=_ARGS)]


@pplbench.hookimpl
def pplbench_programs():
    program = Path(__file__).parents[1] / "support" / "toy" / "toy_program.py"
    return [pplbench.Program("gallery", "toy", str(program))]
