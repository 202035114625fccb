"""Transitions per iteration."""

from collections.abc import Mapping
from typing import Any

_WITH_GIVEN_STEPS = 4  # A few steps do far less than a tuned trajectory.


def thinning_of(args: Mapping[str, Any]) -> int:
    """Only adjusted MCLMC may leave it open."""
    return int(
        args["thinning"] or (1 if args["integration_steps"] == "auto" else _WITH_GIVEN_STEPS)
    )
