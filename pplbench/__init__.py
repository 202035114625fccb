"""Compare probabilistic programming languages: same model, right answer, then speed.

Names load on first use, because the worker imports this package where only NumPy is installed.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pplbench.version import __version__ as __version__

if TYPE_CHECKING:
    from pplbench.errors import InputError
    from pplbench.models.base import Model
    from pplbench.models.memory import require_room
    from pplbench.plan.models import get_model
    from pplbench.records.figures import Figure, HeatMap, Images, Line, Points
    from pplbench.records.models import Event, Findings, Moments, Problem, Variable
    from pplbench.records.plugins import (
        PPL,
        Backend,
        Language,
        Located,
        Method,
        ModelInfo,
        Program,
        Sampler,
        Suite,
        Tool,
        Translation,
        Unsupported,
    )
    from pplbench.records.recipes import RecipeRequest
    from pplbench.registry.hooks import hookimpl
    from pplbench.scoring.predictive import score
    from pplbench.stats.predictive import Score
    from pplbench.tables.design import Design, read_design
    from pplbench.tables.named import read_named
    from pplbench.tables.reader import Table, read_table
    from pplbench.tables.schema import design_schema, table_schema
    from pplbench.workflows.load import Run, load
    from pplbench.workflows.run import run

_HOMES = {
    "errors": ["InputError"],
    "models.base": ["Model"],
    "models.memory": ["require_room"],
    "plan.models": ["get_model"],
    "records.figures": ["Figure", "HeatMap", "Images", "Line", "Points"],
    "records.models": ["Event", "Findings", "Moments", "Problem", "Variable"],
    "records.plugins": [
        "PPL", "Backend", "Language", "Located", "Method", "ModelInfo", "Program", "Sampler",
        "Suite", "Tool", "Translation", "Unsupported",
    ],
    "records.recipes": ["RecipeRequest"],
    "registry.hooks": ["hookimpl"],
    "scoring.predictive": ["score"],
    "stats.predictive": ["Score"],
    "tables.design": ["Design", "read_design"],
    "tables.named": ["read_named"],
    "tables.reader": ["Table", "read_table"],
    "tables.schema": ["design_schema", "table_schema"],
    "workflows.load": ["Run", "load"],
    "workflows.run": ["run"],
}  # fmt: skip

__all__ = [
    "PPL", "Backend", "Design", "Event", "Figure", "Findings", "HeatMap", "Images", "InputError",
    "Language", "Line", "Located", "Method", "Model", "ModelInfo", "Moments", "Points", "Problem",
    "Program", "RecipeRequest", "Run", "Sampler", "Score", "Suite", "Table", "Tool", "Translation",
    "Unsupported", "Variable", "design_schema", "get_model", "hookimpl", "load", "read_design",
    "read_named", "read_table", "require_room", "run", "score", "table_schema",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"pplbench.{home}"), name)
    raise AttributeError(f"module 'pplbench' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
