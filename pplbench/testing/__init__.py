"""Checks for a plugin's own tests. Each takes a spec, and raises `AssertionError` on a fault."""

from pplbench.testing.model import check_model
from pplbench.testing.ppl import check_ppl
from pplbench.testing.program import check_program

__all__ = ["check_model", "check_ppl", "check_program"]
