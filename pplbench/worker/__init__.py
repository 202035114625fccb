"""What methods and programs may import: the standard library and NumPy are all it needs."""

from pplbench.worker.api import (
    CGradient,
    Clock,
    Data,
    Draws,
    Inference,
    Settings,
    Unavailable,
    Unconstrained,
    Values,
)
from pplbench.worker.inspection import BadProgram, Declared, Inspection, call_with_data
from pplbench.worker.target import Target

__all__ = [
    "BadProgram", "CGradient", "Clock", "Data", "Declared", "Draws", "Inference", "Inspection",
    "Settings", "Target", "Unavailable", "Unconstrained", "Values", "call_with_data",
]  # fmt: skip
