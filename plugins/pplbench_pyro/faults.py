"""Refuses programs and data that Pyro would run to a wrong answer, or to an obscure error."""

from collections.abc import Mapping, Sequence

import numpy as np

from pplbench.worker import BadProgram
from pplbench_pyro.sites import LATENT, Reading, Site


def require_parameters(sites: Mapping[str, Site]) -> None:
    """That there are some, and that Pyro can move each or sum it out."""
    for name, site in sites.items():
        if site.role in LATENT and site.distribution == "Delta":
            raise BadProgram(
                f"The site {name!r} samples a Delta, which no method can move. Record it with "
                "pyro.deterministic."
            )
        if site.role == "discrete":
            raise BadProgram(
                f"The site {name!r} is a discrete parameter ({site.distribution}) whose values "
                "Pyro cannot list, so it cannot sum it out. Observe it, sum it out yourself, or "
                "give it finitely many values and a plate in place of to_event."
            )
        if site.role == "enumerated" and site.sequential:
            raise BadProgram(
                f"The site {name!r} is marked for sequential enumeration, which Pyro only does in "
                'a guide. Mark it "parallel".'
            )
    if not any(site.role == "continuous" for site in sites.values()):
        raise BadProgram(
            "It samples no continuous parameter with pyro.sample. Name the model function itself, "
            "as you would pass it to NUTS."
        )


def require_repeatable(name: str, readings: Sequence[Reading]) -> None:
    """That a site reads the same at one point, whatever the seed."""
    if not constant([each.log_prob for each in readings]):
        raise BadProgram(
            f"The log probability of the site {name!r} is random. Remove any subsample_size from "
            "its plates, and draw random numbers only with pyro.sample."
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
    if not constant([each.value for each in readings]):
        return
    missing = np.isnan(first.value).any(tuple(range(-min(site.event_dim, len(site.shape)), 0)))
    if (wrong := np.broadcast_to(missing, shape)).any() and first.counted.any():
        raise BadProgram(
            f"The site {name!r} observes {element(site, first, wrong)}. Leave out the missing "
            "values, or mask them and put any possible value in their place: even a masked NaN "
            "spoils the gradient."
        )
    fixed = site.validated and constant([each.bounds for each in readings])
    counted = np.all([each.counted for each in readings], 0)
    if fixed and (wrong := ~first.inside & counted).any():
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


def constant(arrays: Sequence[np.ndarray]) -> bool:
    return all(np.array_equal(arrays[0], other, equal_nan=True) for other in arrays[1:])
