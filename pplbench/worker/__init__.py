"""What methods and programs may import: the standard library and NumPy are all it needs."""

from pplbench.worker.api import (
    Clock,
    Data,
    Draws,
    Inference,
    Settings,
    Unavailable,
    Unconstrained,
    Values,
)

__all__ = [
    "Clock", "Data", "Draws", "Inference", "Settings", "Unavailable", "Unconstrained", "Values",
]  # fmt: skip
