"""Registers the flow-circuit model and its programs."""

from typing import Any

from pplbench import ModelInfo, Program, Unsupported, hookimpl, table_schema

PPLBENCH_API = 1

_NAME = "pfc"
_DATASETS = [
    "prior",
    "helix", "knotted", "bent_lissajous", "disjoint_circles", "twisted_eight",
    "interlocked_circles",
    "power", "gas", "hepmass", "miniboone",
    "mnist", "fashion_mnist",
]  # fmt: skip
_LEAVES = ["gaussian", "affine", "spline", "multivariate_gaussian", "multivariate_spline"]
_COUNT = {"type": "integer", "minimum": 1}
_OPTIONAL_COUNT = {"type": ["integer", "null"], "minimum": 1, "default": None}
_POSITIVE = {"type": "number", "exclusiveMinimum": 0}
_ARGS: dict[str, Any] = {
    "dataset": {
        "enum": _DATASETS,
        "default": "prior",
        "description": "The data. Leave it out to fit your own file in model.data.",
    },
    "leaf": {"enum": _LEAVES, "default": "spline", "description": "The densities at the bottom."},
    "structure": {
        "enum": ["trees", "poon_domingos", "learned"],
        "default": "trees",
        "description": "Random binary trees, an image's rectangles, or regions from the data.",
    },
    "num_units": _COUNT | {"default": 10, "description": "K, the units of each region."},
    "num_replicas": _COUNT | {"default": 10, "description": "R, the number of trees."},
    "depth": _OPTIONAL_COUNT
    | {"description": "Of each tree. Unless set, ⌊log₂ variables⌋; 0 for multivariate leaves."},
    "delta": {
        "type": "array",
        "items": _COUNT,
        "minItems": 1,
        "default": [7, 28],
        "description": "Pieces per side of each Poon-Domingos grid.",
    },
    "num_bins": _COUNT | {"maximum": 999, "default": 16, "description": "Bins of each spline."},
    "bound": _POSITIVE | {"default": 20, "description": "B: splines are the identity beyond ±B."},
    "num_splines": _COUNT | {"default": 1, "description": "Splines composed in each leaf."},
    "init": {
        "enum": ["data", "paper"],
        "default": "data",
        "description": "Start each trial from the training data, or at random as the paper does.",
    },
    "train_frac": _POSITIVE
    | {
        "maximum": 1,
        "default": 0.5,
        "description": "Share of the rows that trains. Half of the rest validates, and half tests.",
    },
    "n": _OPTIONAL_COUNT
    | {"description": "Rows to generate; 20,000 of a 3D set and 2,000 of `prior` unless set."},
    "num_vars": _COUNT | {"default": 3, "description": "Variables of `prior` data."},
    "true_leaf": {
        "enum": [*_LEAVES, None],
        "default": None,
        "description": "The leaves that generate `prior` data; the same as `leaf` unless set.",
    },
}
_DATA = table_schema(
    {
        "path": {
            "type": "string",
            "format": "path",
            "description": "A table, an NPZ file, or the folder that holds a published data set.",
        },
        "features": {
            "type": "array",
            "items": {"type": "string"},
            "minItems": 1,
            "uniqueItems": True,
            "description": "The columns of a table to model. By default, all.",
        },
        "array": {"type": "string", "description": "The array of an NPZ file that holds the rows."},
        "standardize": {
            "type": "boolean",
            "default": True,
            "description": "Fit your own data in standard units. Scores stay in the file's units.",
        },
        "max_rows": _COUNT | {"description": "Use only this many rows of each split."},
    }
)


@hookimpl
def pplbench_models() -> list[ModelInfo]:
    return [
        ModelInfo(
            _NAME,
            code=f"{__package__}.benchmark.model:CircuitModel",
            summary="Density estimation with a probabilistic flow circuit",
            args=_ARGS,
            data=_DATA,
            example={"leaf": "affine", "num_vars": 2, "num_units": 2, "num_replicas": 1, "n": 100},
        )
    ]


@hookimpl
def pplbench_programs() -> list[Program | Unsupported]:
    reason = "Circuits are written in pyro, numpyro and stan: use one of those."
    return [
        *(Program(_NAME, p, f"{__package__}.programs.{p}") for p in ("pyro", "numpyro", "stan")),
        *(
            Unsupported(_NAME, p, reason)
            for p in ("pymc", "jags", "beanmachine", "beanmachine.graph")
        ),
    ]
