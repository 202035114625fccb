"""Registers the targets with exact answers, and their programs."""

from dataclasses import replace
from typing import Any

from pplbench import ModelInfo, Program, hookimpl

PPLBENCH_API = 1


def _count(default: int, description: str, minimum: int = 1) -> dict[str, Any]:
    return {"type": "integer", "minimum": minimum, "default": default, "description": description}


def _number(default: float, description: str, **bounds: float) -> dict[str, Any]:
    return {"type": "number", **bounds, "default": default, "description": description}


def _seed(of: str) -> dict[str, Any]:
    return _count(0, f"Fixes {of}. The spec's own seed does not.", minimum=0)


_MODELS = [
    ModelInfo(
        "gaussian",
        f"{__package__}.gaussians:Gaussian",
        "Independent standard normals",
        {"dim": _count(100, "Coordinates.")},
        example={"dim": 10},
    ),
    ModelInfo(
        "ill_conditioned_gaussian",
        f"{__package__}.gaussians:IllConditionedGaussian",
        "Independent normals with variances from 0.1 to 10",
        {"dim": _count(100, "Coordinates.", minimum=2)},
        example={"dim": 10},
    ),
    ModelInfo(
        "correlated_gaussian",
        f"{__package__}.gaussians:CorrelatedGaussian",
        "A rotated normal with very unequal axes",
        {
            "dim": _count(50, "Coordinates.", minimum=2),
            "condition": _number(
                10_000, "The largest variance of an axis over the least.", minimum=1, maximum=1e12
            ),
            "seed": _seed("the rotation"),
        },
        example={"dim": 5, "condition": 100},
    ),
    ModelInfo(
        "funnel",
        f"{__package__}.funnel:Funnel",
        "Neal's funnel, centred",
        {"dim": _count(10, "Values of x, beside omega.")},
        example={"dim": 2},
    ),
    ModelInfo("banana", f"{__package__}.ridges:Banana", "A normal bent along a parabola"),
    ModelInfo(
        "rosenbrock",
        f"{__package__}.ridges:Rosenbrock",
        "Independent pairs, each on a narrow curved ridge",
        {"pairs": _count(18, "Pairs of x and y.")},
        example={"pairs": 2},
    ),
    ModelInfo(
        "student_t",
        f"{__package__}.student_t:StudentT",
        "Independent heavy tails",
        {
            "dim": _count(20, "Coordinates."),
            "nu": _number(5, "Degrees of freedom, above 4.", exclusiveMinimum=0, maximum=1e6),
        },
        example={"dim": 5, "nu": 10},
    ),
    ModelInfo(
        "mixture",
        f"{__package__}.mixture:Mixture",
        "Two normal modes of unequal weight",
        {
            "dim": _count(5, "Coordinates."),
            "separation": _number(8, "The distance between the modes.", minimum=0, maximum=1000),
        },
        example={"dim": 2, "separation": 3},
    ),
    ModelInfo(
        "dirichlet",
        f"{__package__}.dirichlet:Dirichlet",
        "A simplex with mass against its boundary",
        # Of two elements, the larger would often round to 1, and its upper tail be lost.
        {"dim": _count(20, "Elements of the simplex.", minimum=3)},
        example={"dim": 5},
    ),
    ModelInfo(
        "linear_regression",
        f"{__package__}.regression:LinearRegression",
        "Conjugate regression on correlated columns of very unequal scale",
        {
            "n": _count(200, "Rows."),
            "dim": _count(20, "Columns."),
            "seed": _seed("the columns and the outcome"),
        },
        example={"n": 50, "dim": 3},
    ),
    ModelInfo(
        "flow_circuit",
        f"{__package__}.flow_circuit:FlowCircuit",
        "The skewed, multimodal density of a seeded flow circuit",
        {
            "dim": _count(16, "Coordinates.", minimum=2),
            "num_units": _count(3, "Units in each region, and so the most modes of a coordinate."),
            "separation": _number(
                4, "The distance between a coordinate's leaves, in sds.", minimum=0, maximum=100
            ),
            "seed": _seed("the circuit"),
        },
        example={"dim": 3, "separation": 2},
    ),
]


@hookimpl
def pplbench_models() -> list[ModelInfo]:
    return [replace(model, gives_way=True) for model in _MODELS]


@hookimpl
def pplbench_programs() -> list[Program]:
    return [
        Program(model.name, ppl, f"{__package__}.programs.{ppl}:{model.name}")
        for model in _MODELS
        for ppl in ("stan", "numpyro")
    ]
