"""Registers the posteriors whose references come from long runs, and their programs."""

from pplbench import ModelInfo, Program, hookimpl

PPLBENCH_API = 1

_MODELS = {
    "german_credit": ("GermanCredit", "Logistic regression on the German credit table"),
    "sparse_logistic_regression": (
        "SparseLogisticRegression",
        "A horseshoe prior on the German credit table",
    ),
    "stochastic_volatility": (
        "StochasticVolatility",
        "Volatility of generated stand-in returns; not comparable with papers",
    ),
    "item_response": (
        "ItemResponse",
        "Abilities from generated stand-in answers; not comparable with papers",
    ),
    "eight_schools": ("EightSchools", "Rubin's eight schools, centred"),
}
NAMES = tuple(_MODELS)


@hookimpl
def pplbench_models() -> list[ModelInfo]:
    return [
        ModelInfo(name, f"{__package__}.{name}.model:{model}", summary, gives_way=True)
        for name, (model, summary) in _MODELS.items()
    ]


@hookimpl
def pplbench_programs() -> list[Program]:
    return [
        Program(name, ppl, f"{__package__}.{name}.{ppl}")
        for name in NAMES
        for ppl in ("stan", "numpyro")
    ]
