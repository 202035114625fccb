"""What a PPL tells about a program without sampling it: the interface for `Language.inspection`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from inspect import Parameter, signature
from typing import Any

import numpy as np

from pplbench.worker.api import Data, Settings, Values


class BadProgram(Exception):
    """A user's program or data are wrong. The message names the place, cause and remedy."""


@dataclass(frozen=True)
class Declared:
    """One of a program's variables."""

    shape: tuple[int, ...]
    sampled: bool
    """True for a parameter, and False for what the program derives or generates."""
    support: str = "real"
    """As in `pplbench.Variable`. `real` holds for any finite value, so it is the safe answer."""
    dims: Mapping[str, Sequence[Any]] | None = None
    """Each axis's name and labels, if the program gives them. Labels are numbers or text."""


class Inspection(ABC):
    """A program with its data. Nothing here is timed, and all of it is in float64.

    Its points are flat and unconstrained, as a target's are. It is called some thousands of times
    at most, so a quick start matters more than quick calls.
    """

    variables: Mapping[str, Declared]
    """Its parameters, and all that it derives or generates from them. No data."""
    dim: int | None = None
    """The length of a point. None without a density, or if a parameter is discrete."""
    first_index: int = 0
    """Where the program's language starts to count elements."""
    log_lik: Sequence[str] = ()
    """What has its pointwise log likelihoods by default: a variable, or its observed sites."""

    @abstractmethod
    def __init__(self, program: Any, data: Data, settings: Settings) -> None:
        """Raises `BadProgram`. The program's own exceptions pass through."""

    def log_density(self, x: np.ndarray, jacobian: bool = True) -> float:
        """Up to a constant. Where the program rejects the point it is -inf, and no error."""
        raise NotImplementedError

    def values(self, x: np.ndarray, seed: int = 0) -> Values:
        """All `variables` at a point, in their shapes. Random ones depend on `seed` alone."""
        raise NotImplementedError

    def unconstrain(self, parameters: Values, point: np.ndarray) -> np.ndarray:
        """A copy of `point` in which these parameters, some or all, are set to these values.

        Outside their support it may raise `ValueError`, or return anything else than that point.
        """
        raise NotImplementedError

    def why_not_finite(self, x: np.ndarray) -> str:
        """What makes the density at this point NaN or zero, in the program's own names."""
        return ""

    def log_likelihoods(self, draws: Values, names: Sequence[str]) -> Values:
        """For each name, an array over (draw, ...), from draws of all the parameters.

        A name is an observed site, whose log probabilities are wanted unsummed, or a variable that
        holds them. Unless this is overridden, sampling must record that variable.
        """
        raise NotImplementedError


def call_with_data(function: Callable[..., Any], data: Data) -> Any:
    """Call a user's function with those names of the data that its signature has.

    A lone parameter `data` gets the whole mapping.
    """
    parameters = signature(function).parameters
    if list(parameters) == ["data"] and "data" not in data:
        return function(data)
    if any(each.kind == Parameter.VAR_KEYWORD for each in parameters.values()):
        given = dict(data)
    else:
        given = {name: data[name] for name in parameters if name in data}
    for name, each in parameters.items():
        named = each.kind not in (Parameter.VAR_KEYWORD, Parameter.VAR_POSITIONAL)
        if named and each.default is Parameter.empty and name not in given:
            raise BadProgram(
                f"It takes {name!r}, but the data hold {', '.join(data) or 'nothing'}. "
                "Add it to the data file, or give the parameter a default."
            )
    return function(**given)
