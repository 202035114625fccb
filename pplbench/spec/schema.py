"""The JSON Schema of a spec: a superset of PPL Bench 0.0.3's format."""

from collections.abc import Mapping
from typing import Any

from pplbench.records.plugins import Schema
from pplbench.registry.catalogue import Catalogue
from pplbench.tables.schema import table_schema


def _key(kind: str, description: str, **rules: Any) -> dict[str, Any]:
    return {"type": kind, "description": description, **rules}


def closed(properties: Mapping[str, Schema], *required: str) -> dict[str, Any]:
    """An object that refuses unknown keys."""
    return {
        "type": "object",
        "properties": dict(properties),
        "required": list(required),
        "additionalProperties": False,
    }


def arguments(properties: Mapping[str, Schema]) -> dict[str, Any]:
    """An object of arguments, in which those without a default are required."""
    return closed(properties, *(name for name, rule in properties.items() if "default" not in rule))


RESOURCES = {
    "timeout": _key("number", "Seconds that a fit may take, in all.", exclusiveMinimum=0),
    "memory_limit_mb": _key("number", "Resident memory that a fit may use.", exclusiveMinimum=0),
    "threads": _key("integer", "Threads per fit; 1 unless set.", minimum=1, maximum=4096),
    "dtype": _key("string", "Precision; float64 unless set.", enum=["float64", "float32"]),
    "device": _key("string", "cpu (unless set), cuda or cuda:N.", pattern=r"^(cpu|cuda(:\d+)?)$"),
}

_BUDGET = _key(
    "number",
    "Seconds of inference per fit. Its draws double until its verdict is settled.",
    exclusiveMinimum=0,
)

_ITERATIONS = _key("integer", "Overrides the top-level value.", minimum=1)

_MODEL = {
    "class": _key("string", "The model's name; `pplbench list` shows them."),
    "args": _key("object", "The model's arguments.", default={}),
    "data": _key("object", "Your own data, instead of generated data."),
    "seed": _key("integer", "The data's seed, if not derived from `seed`.", minimum=0),
    "package": _key("string", "Where to import a model class written for PPL Bench 0.0.3."),
    "programs": _key(
        "object",
        "By PPL: your own program, for the entries that name none.",
        additionalProperties={"type": "string", "minLength": 1},
    ),
}

_INFERENCE = {
    "class": _key("string", "A method such as nuts, or file.py:function; else the first."),
    "backend": _key("string", "Which implementation, where a method has several."),
    "kind": _key("string", "What your own sampler returns.", enum=["chains", "approximation"]),
    "chains": _key("integer", "Chains that a sampler runs in each trial.", minimum=1),
    "num_warmup": _key("integer", "Overrides the top-level value.", minimum=0),
    "infer_args": _key("object", "The method's settings.", default={}),
    "compile_args": _key("object", "Settings for building the program.", default={}),
}

_LEGEND = {
    "name": _key("string", "A unique label; else <ppl>-<method>-<program>.", minLength=1),
    "color": _key("string", "A Matplotlib colour."),
}

_ENTRY = {
    "name": _key("string", "The PPL's name; `pplbench list` shows them."),
    "program": _key("string", "Your own: a Stan or JAGS file, or file.py:name.", minLength=1),
    "data": closed({"path": _key("string", "The file.", format="path")}, "path")
    | {
        "type": ["string", "object"],
        "format": "path",
        "description": "That program's own data file, in place of the model's.",
    },
    "rename": _key(
        "object",
        "The model's name for each variable that the program calls otherwise.",
        additionalProperties={"type": "string", "minLength": 1},
    ),
    "inference": closed(_INFERENCE) | {"default": {}},
    "legend": {"type": "object", "properties": _LEGEND, "default": {}},
    "seed": _key("integer", "This entry's seed, if not derived from `seed`.", minimum=0),
    "python": _key("string", "The interpreter that runs this entry.", minLength=1),
    "requirements": _key(
        "array",
        "pip requirements of a cached environment that runs this entry.",
        items={"type": "string", "minLength": 1},
        minItems=1,
    ),
    "package": _key("string", "PPL Bench 0.0.3's import location. PPLs are plugins here."),
    "iterations": _ITERATIONS,
    "budget": _BUDGET,
    **RESOURCES,
}

_LONG_RUN = {
    "name": _key("string", "The PPL whose NUTS runs; by default the fastest in a pilot."),
    "backend": _key("string", "Which implementation of that NUTS."),
    "infer_args": _key("object", "That NUTS's settings."),
    "draws": _key(
        "integer", "Draws in each of the four chains; from 10,000 unless set.", minimum=1
    ),
}

_REFERENCE = table_schema({"auto": closed(_LONG_RUN)}) | {
    "type": ["string", "object"],
    "description": 'The right answer: {"path": "moments.csv"}, or "auto" for a long NUTS run.',
    "required": [],
}

OF_ONE_MODEL = {
    "reference": _REFERENCE,
    "iterations": _ITERATIONS,
    "budget": _BUDGET,
    "timeout": RESOURCES["timeout"],
}
"""Top-level keys that an item of `models` may set for itself."""

_LISTED = {"name": _key("string", "Unique; else its class.", minLength=1), **OF_ONE_MODEL}

_NAMES = {"items": {"type": "string"}, "minItems": 1}
_SUITE = {
    "name": _key("string", "The suite's name; `pplbench list` shows them."),
    "path": _key("string", "For posteriordb: your clone.", format="path"),
    "only": _key("array", "Run just these targets.", **_NAMES),
    "skip": _key("array", "Leave these targets out.", **_NAMES | {"minItems": 0}),
}

MODEL_KEYS = ("model", "models", "suite")
"""A spec has exactly one of them."""

IMAGE_FORMATS = ["png", "svg", "pdf", "jpg", "jpeg", "eps", "ps", "tif", "tiff", "webp"]

_FIGURES = {
    "generate_pll": _key("boolean", "Whether to draw the PLL and accuracy plots.", default=True),
    "suffix": _key("string", "The image format.", enum=IMAGE_FORMATS, default="png"),
}

SPEC = closed(
    {
        "$schema": _key("string", "Where your editor finds this schema."),
        "model": closed(_MODEL, "class"),
        "models": _key(
            "array",
            "Several, in place of `model`.",
            items=closed(_MODEL | _LISTED, "class"),
            minItems=1,
        ),
        "suite": closed(_SUITE, "name")
        | {"type": ["string", "object"], "description": "Named models, in place of `model`."},
        "ppls": _key("array", "The entries.", items=closed(_ENTRY, "name"), minItems=1),
        "iterations": _key("integer", "Draws per trial, with warm-up.", minimum=1, default=2000),
        "num_warmup": _key("integer", "Half of `iterations` unless set.", minimum=0),
        "budget": _BUDGET,
        "interleave": _key("boolean", "A case's entries take their trials in turn."),
        "trials": _key(
            "integer", "Independent runs per fit.", minimum=1, maximum=100_000, default=4
        ),
        "seed": _key("integer", "Every other seed derives from it.", minimum=0, default=0),
        "sweep": _key(
            "object",
            "A grid of cases: values by dotted path, such as model.args.n.",
            additionalProperties={"type": "array", "minItems": 1, "uniqueItems": True},
            default={},
        ),
        "repeats": _key("integer", "Times to rerun with fresh data.", minimum=1, default=1),
        **RESOURCES,
        "reference": _REFERENCE,
        "accuracy_threshold": _key(
            "number", "The error that counts as accurate.", exclusiveMinimum=0, default=0.01
        ),
        "plugins": _key(
            "array",
            "Python files to load as plugins.",
            items={"type": "string", "format": "path"},
            default=[],
        ),
        "base_dir": _key("string", "What paths are relative to, if not this file.", minLength=1),
        "output_root_dir": _key("string", "Where new run folders go.", format="path"),
        "save_samples": _key("boolean", "Also write samples.nc and samples/.", default=False),
        "figures": closed(_FIGURES) | {"default": {}},
        "loglevels": _key(
            "object",
            "Levels by logger name.",
            additionalProperties={"enum": ["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"]},
            default={},
        ),
        "profile_run": _key("boolean", "Profile each worker, which slows it.", default=False),
        "profiling_type": {"enum": ["deterministic", "statistical"], "default": "deterministic"},
        "profiling_tools_dir": _key("string", "Accepted; the profilers are built in."),
        "num_profiled": _key("integer", "Functions that a profile lists.", minimum=1, default=10),
        "strip_profiled_names": _key("boolean", "Shorten paths in profiles.", default=False),
    },
    "ppls",
)

RUN_KEYS = (
    "sweep", "repeats", "plugins", "base_dir", "output_root_dir", "save_samples", "figures",
    "models", "suite",
)  # fmt: skip
"""Keys that hold for a whole run, and so cannot be swept."""


def full_schema(catalogue: Catalogue) -> dict[str, Any]:
    """`SPEC` with the installed models' arguments and the PPLs' names, for editors."""
    models = [
        {
            "if": {
                "properties": {"class": {"enum": [model.name, *model.aliases]}},
                "required": ["class"],
                "not": {"required": ["package"]},
            },
            "then": {"properties": {"args": closed(model.args), "data": model.data or False}},
        }
        for model in catalogue.models
    ]
    # Examples complete without forbidding the names that local plugins add.
    methods = sorted(
        {*catalogue.sampler_names, *(m.name for ppl in catalogue.ppls for m in ppl.methods)}
    )
    inference = _INFERENCE | {"class": _INFERENCE["class"] | {"examples": methods}}
    entry = _ENTRY | {
        "name": _ENTRY["name"] | {"examples": [ppl.name for ppl in catalogue.ppls]},
        "inference": closed(inference),
    }
    model = _MODEL | {"class": _MODEL["class"] | {"examples": [m.name for m in catalogue.models]}}
    properties = SPEC["properties"] | {
        "model": closed(model, "class") | {"allOf": models},
        "models": SPEC["properties"]["models"]
        | {"items": closed(model | _LISTED, "class") | {"allOf": models}},
        "suite": SPEC["properties"]["suite"] | {"examples": [s.name for s in catalogue.suites]},
        "ppls": SPEC["properties"]["ppls"] | {"items": closed(entry, "name")},
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "pplbench experiment",
        **SPEC,
        "properties": properties,
        "oneOf": [{"required": [key]} for key in MODEL_KEYS],
    }
