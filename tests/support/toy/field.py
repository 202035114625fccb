"""More models for the toy and planted PPLs, and a suite of them."""

from toy_model import Means

from pplbench import ModelInfo, Program, Suite, hookimpl

_ARGS = {"n": {"default": 20}, "k": {"default": 3}}


class Unjudged(Means):
    events = 3  # A survival model might have this.

    def reference(self, problem):
        return None


class Broken(Means):
    def generate(self, seed):
        raise RuntimeError("no data today")


def targets(path):
    return [
        {"name": "small", "class": "means", "args": {"k": 1}, "budget": 5, "iterations": 3000},
        {"name": "large", "class": "means", "args": {"k": 5}, "budget": 7, "iterations": 3000},
        {"class": "broken"},
    ]


@hookimpl
def pplbench_models():
    return [
        ModelInfo("unjudged", f"{__name__}:Unjudged", args=_ARGS),
        ModelInfo("broken", f"{__name__}:Broken", args=_ARGS),
    ]


@hookimpl
def pplbench_programs():
    # Its start is the same in every trial, which must not hide chains that stay there.
    fixed = Program("unjudged", "right", "../planted/ppl.py:FixedStart")
    return [fixed, Program("broken", "right", "../planted/ppl.py:Right")]


@hookimpl
def pplbench_suites():
    return [Suite("field", 3, f"{__name__}:targets", ppl="right")]
