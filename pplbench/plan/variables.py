"""The variables that a case's programs share, from each program's description of itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from pplbench.errors import InputError, suggest
from pplbench.models.base import Model
from pplbench.plan.entries import Entry
from pplbench.records.models import Variable
from pplbench.worker.inspection import Declared
from pplbench.worker.protocol import Description

_LISTED = 12


@dataclass(frozen=True)
class Described:
    """A program, seen through its entry's `rename`."""

    entry: Entry
    description: Description

    @property
    def title(self) -> str:
        own = self.entry.own
        return own.written if own else f"the model's {self.entry.ppl.name} program"

    @cached_property
    def names(self) -> dict[str, str]:
        """Its own name for each variable."""
        own, place = self.description.variables, f"{self.entry.place}.rename"
        rename = self.entry.own.rename if self.entry.own else {}
        names: dict[str, str] = {}
        for name in rename:
            if name not in own:
                turned = "Its name comes first, then the model's." if rename[name] in own else ""
                hint = turned or suggest(name, own)
                raise InputError(f"{place}: {self.title} has no variable {name!r}. {hint}")
        for name in own:
            if (other := names.setdefault(rename.get(name, name), name)) != name:
                raise InputError(
                    f"{place}: both {other!r} and {name!r} would be called "
                    f"{rename.get(name, name)!r}. Give one of them another name."
                )
        return names

    @cached_property
    def variables(self) -> dict[str, Declared]:
        """All but the empty ones."""
        declared = {name: self.description.variables[own] for name, own in self.names.items()}
        return {name: each for name, each in declared.items() if 0 not in each.shape}

    @property
    def sampled(self) -> list[str]:
        return [name for name, each in self.variables.items() if each.sampled]


def shared_variables(model: Model, programs: Sequence[Described]) -> dict[str, Variable]:
    """For a model that the first of them defines, and labels."""
    first = programs[0]
    returned = [name for name in first.variables if all(name in p.variables for p in programs)]
    sampled = [name for name in returned if any(name in p.sampled for p in programs)]
    if not (names := model.select(returned, sampled)):
        listed = "; ".join(f"{p.title} samples {_some(p.sampled)}" for p in programs)
        raise InputError(
            f"ppls: the programs share no variable to compare: {listed}. Match their names with "
            'an entry\'s "rename", or name derived ones in model.args.variables.'
        )
    for name in names:
        if name not in first.variables:
            hint = suggest(name, first.variables)
            raise InputError(f"model.args.variables: {first.title} has no {name!r}. {hint}")
    return {name: _variable(name, first) for name in names}


def require_variables(program: Described, variables: Mapping[str, Variable], owner: str) -> None:
    place = f"{program.entry.place}.program"
    for name, variable in variables.items():
        if name not in program.variables:
            raise InputError(
                f"{place}: {program.title} lacks the model's variable {name!r}; it has "
                f"{_some(list(program.variables))}. Return it from the program, or say which it is "
                f'with "rename": {{"its name": "{name}"}}.'
            )
        if not alike(shape := program.variables[name].shape, variable.shape):
            raise InputError(
                f"{place}: {name} has shape {shape} in {program.title}, but {variable.shape} in "
                f'{owner}. Make them agree. If they are different things, "rename" one.'
            )


def uncompared(programs: Sequence[Described], variables: Mapping[str, Variable]) -> str:
    """A sentence on the parameters that are none of the model's variables, if there are any."""
    left = [(p.title, [name for name in p.sampled if name not in variables]) for p in programs]
    listed = "; ".join(f"{_some(names)} of {title}" for title, names in left if names)
    return listed and f"Left out of all comparisons: {listed}."


def likely_renaming(program: Described, first: Described) -> str:
    """A sentence on a parameter that each seems to have under a name of its own."""
    for own, name in product(program.sampled, first.sampled):
        unshared = own not in first.variables and name not in program.variables
        if unshared and alike(program.variables[own].shape, first.variables[name].shape):
            return f'If {own} is {name}, say so: "rename": {{"{program.names[own]}": "{name}"}}.'
    return ""


def alike(shape: Sequence[int], other: Sequence[int]) -> bool:
    """Axes of one element do not count: JAGS has no scalars, and some keep a column's axis."""
    return [size for size in shape if size != 1] == [size for size in other if size != 1]


def _variable(name: str, program: Described) -> Variable:
    declared, description = program.variables[name], program.description
    start = description.first_index
    dims = declared.dims or {
        f"{name}_dim_{axis}": list(range(start, start + size))
        for axis, size in enumerate(declared.shape)
    }
    # Without points to look at, any element might be a constant.
    if not (declared.sampled and len(description.probes) > 1):
        return Variable(dims, declared.support, derived=True)  # type: ignore[arg-type]
    seen = np.array([probe.values[program.names[name]] for probe in description.probes], float)
    constant = np.ptp(seen, axis=0) <= 1e-13 * np.abs(seen[0])
    fixed = np.where(constant, seen[0], np.nan) if constant.any() else None
    return Variable(dims, declared.support, fixed)  # type: ignore[arg-type]


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_LISTED]) + ", ..." * (len(names) > _LISTED)
