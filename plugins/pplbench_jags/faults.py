"""Finds what is wrong with BUGS code or its data, where JAGS would carry on or say too little."""

import re
from typing import Any

import numpy as np

from pplbench.worker import BadProgram, Data
from pplbench_jags import outline
from pplbench_jags.graph import ALIAS
from pplbench_jags.outline import Relation
from pplbench_jags.terminal import JagsError

_REMEDIES = {
    "Unknown distribution|Unknown function": (
        'Correct the name, or list its module under "modules" in `infer_args`.'
    ),
    "Unknown variable|Cannot evaluate|Unable to resolve": "The data hold {data}.",
    "out of range|[Dd]imension|[Ll]ength mismatch|Non-conforming": (
        "JAGS counts from 1. Check the indexes and shapes: the data hold {data}."
    ),
    "inconsistent with parents|Invalid parent values": (
        "At JAGS's starting point, that node is outside its support or has an invalid parameter. "
        "Check the data and the priors."
    ),
}


def explained(error: JagsError, data: Data) -> str:
    reason = error.reason.replace(ALIAS, "").rstrip(".")
    remedy = next((text for sign, text in _REMEDIES.items() if re.search(sign, reason)), "")
    return f"JAGS says: {reason}. {remedy.format(data=_listed(data))}".strip()


def require_numbers(code: str, data: Data) -> None:
    """JAGS would never see other data, and sample a node of that name."""
    for name in sorted(data.keys() & outline.names(code)):
        if not _is_numeric(data[name]):
            raise BadProgram(
                f"The data's {name!r} is no array of numbers, and JAGS takes nothing else. Code "
                'text as numbers, and fill rows of unequal length with "NaN".'
            )


def require_fixed_data(relations: list[Relation], data: Data) -> None:
    for each in relations:
        if each.distribution and not each.in_model and each.name not in data:
            raise BadProgram(
                f"Its `data` block draws {each.name!r} at random, so each trial would have a "
                "posterior of its own. Put those values in the data file."
            )


def require_observations(said: str, relations: list[Relation], code: str, data: Data) -> None:
    """Without data an observed node is a predictive one, so only circumstances tell them apart."""
    parents = {name for each in relations for name in each.parents}
    leaves = [each.name for each in relations if each.distribution and each.name not in parents]
    unused = {_folded(name): name for name in data.keys() - outline.names(code)}
    for name in leaves:
        if name not in data and _folded(name) in unused:
            raise BadProgram(
                f"{name!r} has no data, so it would be sampled, and the data's "
                f"{unused[_folded(name)]!r} is unused. Give the two one name."
            )
    if data and "Observed stochastic nodes: 0\n" in said:
        wanted = " or ".join(map(repr, dict.fromkeys(leaves))) or "a node"
        raise BadProgram(
            f"No node is observed, so its prior would be sampled. Give {wanted} values in the "
            f"data, which hold {_listed(data)}. To sample a prior, move its constants into a "
            "`data` block."
        )


def _is_numeric(value: Any) -> bool:
    try:
        return np.asarray(value).dtype.kind in "biuf"
    except ValueError:  # Its rows are ragged.
        return False


def _folded(name: str) -> str:
    return re.sub("[._]", "", name.lower())


def _listed(data: Data) -> str:
    """Such as `N, x[8, 2]`."""
    shapes = {name: getattr(value, "shape", ()) for name, value in data.items()}
    return ", ".join(name + (str(list(s)) if s else "") for name, s in shapes.items()) or "nothing"
