"""Registers crowdsourced annotation and its programs."""

from pplbench import ModelInfo, Program, hookimpl, table_schema

PPLBENCH_API = 1

_NAME = "crowd_sourced_annotation"
_PPLS = ("stan", "pymc", "pyro", "numpyro", "jags", "beanmachine", "beanmachine.graph")
_COUNT = {"type": "integer", "minimum": 1}
_POSITIVE = {"type": "number", "exclusiveMinimum": 0}
_ARGS = {
    "n": {"type": "integer", "minimum": 2, "default": 2000, "description": "Items to generate."},
    "k": _COUNT | {"default": 10, "description": "Labelers to generate."},
    "num_categories": _COUNT | {"minimum": 2, "default": 3, "description": "Classes to generate."},
    "expected_correctness": _POSITIVE
    | {"exclusiveMaximum": 1, "default": 0.8, "description": "Prior mean of a labeler's accuracy."},
    "num_labels_per_item": _COUNT
    | {"default": 3, "description": "Distinct labelers of each generated item; at most k."},
    "concentration": _POSITIVE
    | {"default": 10, "description": "Weight of the prior, in labels per labeler and class."},
    "train_frac": _POSITIVE
    | {"maximum": 1, "default": 0.5, "description": "Share of the items that trains."},
}
_DATA = {
    "item": {"type": "string", "default": "item", "description": "The column of item ids."},
    "labeler": {
        "type": "string",
        "default": "labeler",
        "description": "The column of labeler ids.",
    },
    "label": {"type": "string", "default": "label", "description": "The column of labels given."},
    "truth": table_schema({"column": {"type": "string", "description": "That of the gold labels."}})
    | {
        "required": [],
        "minProperties": 1,
        "type": ["string", "object"],
        "format": "path",
        "description": "A table of gold labels, an item and a label per row: its path, or an "
        "object with its path and reading options. Without a path, `column` is in the table of "
        "labels. No fit sees it.",
    },
}
_EXAMPLE = {"n": 300, "k": 5, "num_categories": 2, "num_labels_per_item": 4, "concentration": 20}


@hookimpl
def pplbench_models() -> list[ModelInfo]:
    return [
        ModelInfo(
            _NAME,
            code=f"{__package__}.model:CrowdSourcedAnnotation",
            summary="True classes from the answers of unreliable labelers",
            args=_ARGS,
            data=table_schema(_DATA),
            example=_EXAMPLE,
            aliases=["crowd_sourced_annotation.CrowdSourcedAnnotation"],
        )
    ]


@hookimpl
def pplbench_programs() -> list[Program]:
    # On this graph, the step size of beanmachine.graph's HMC collapses and its chains freeze.
    methods = {"beanmachine.graph": ("nuts", "nmc")}
    return [
        Program(_NAME, ppl, f"{__package__}.programs.{ppl.replace('.', '_')}", methods.get(ppl))
        for ppl in _PPLS
    ]
