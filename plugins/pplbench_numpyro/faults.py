"""Refuses programs and data that NumPyro would run to a wrong answer, or to an obscure error."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import jax
import numpy as np

from pplbench.worker import BadProgram
from pplbench_numpyro.sites import LATENT, Reading, Site


def require_parameters(sites: Mapping[str, Site]) -> None:
    """That there are some, and that a method can move each."""
    if not any(site.role in ("continuous", "discrete") for site in sites.values()):
        raise BadProgram(
            "It samples no parameter with numpyro.sample. Name the model function itself, as you "
            "would pass it to NUTS."
        )
    for name, site in sites.items():
        if site.role in LATENT and site.distribution == "Delta":
            raise BadProgram(
                f"The site {name!r} samples a Delta, which no method can move. Record it with "
                "numpyro.deterministic."
            )
        if site.role in ("discrete", "enumerated") and not site.finite:
            raise BadProgram(
                f"The site {name!r} is a discrete parameter ({site.distribution}) whose values "
                "NumPyro cannot list, so no method can move it. Observe it, sum it out, or give it "
                "finitely many values and a plate in place of to_event."
            )
        if site.role == "enumerated" and not find_spec("funsor"):
            raise BadProgram(
                f"The site {name!r} is marked for enumeration, for which NumPyro needs funsor. Run "
                "`pip install funsor`, or remove the mark and use the method gibbs."
            )


def require_possible(name: str, site: Site, readings: Sequence[Reading]) -> None:
    """That an observed site's data can come from its distribution, read at several points."""
    first = readings[0]
    own = site.shape[: max(len(site.shape) - site.event_dim, 0)]
    shape = first.log_prob.shape
    padded = (1,) * (len(shape) - len(own)) + own
    if any(was == 1 and size > 1 and size in own for was, size in zip(padded, shape, strict=True)):
        raise BadProgram(
            f"The site {name!r} observes values of shape {site.shape}, which broadcast against its "
            f"distribution to {shape}, so each would count many times. Look for an axis of length "
            "1, in the data or in the distribution's arguments, and remove it."
        )
    if not constant([(each.value, each.counted) for each in readings]):
        return
    missing = np.isnan(first.value).any(tuple(range(-min(site.event_dim, len(site.shape)), 0)))
    if (wrong := missing & first.counted).any():
        raise BadProgram(
            f"The site {name!r} observes {element(site, first, wrong)}. Leave out the missing "
            "values, or mask them."
        )
    fixed = site.validated and constant([each.bounds for each in readings])
    if fixed and (wrong := ~first.inside & first.counted).any():
        hint = " Its categories count from 0." * (site.distribution in ("Categorical", "Bernoulli"))
        raise BadProgram(
            f"The site {name!r} observes {element(site, first, wrong)}, which is outside the "
            f"support of its {site.distribution}.{hint} Correct the data or the distribution."
        )


def element(site: Site, reading: Reading, wrong: np.ndarray) -> str:
    """The first wrong element's value and place."""
    index = tuple(np.argwhere(wrong)[0].tolist())
    event = site.shape[max(len(site.shape) - site.event_dim, 0) :]
    value = np.broadcast_to(reading.value, wrong.shape + event)[index]
    place = f" at index {list(index)}" if index else ""
    return np.array2string(np.asarray(value), threshold=8) + place


def constant(trees: Sequence[Any]) -> bool:
    """Whether all hold the same arrays."""
    first, *others = map(jax.tree.leaves, trees)
    return all(
        np.array_equal(a, b, equal_nan=True)
        for other in others
        for a, b in zip(first, other, strict=True)
    )
