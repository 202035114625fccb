"""Finds an observation that the data left without a value, which Pyro would sample."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyro.poutine.messenger import Messenger

from pplbench.worker import BadProgram, Data
from pplbench_pyro.authored import Authored, Call
from pplbench_pyro.sites import LATENT, Site, trace


def require_observations(program: Authored, data: Data, sites: Mapping[str, Site]) -> None:
    parameters = program.signature.parameters
    absent = [name for name, each in parameters.items() if each.default is None]
    absent = [name for name in absent if name not in data]
    latent = [name for name, site in sites.items() if site.role in LATENT]
    held = f"the data hold {', '.join(data) or 'nothing'}"
    tensors = program.tensors(data)
    trials: list[Data] = [{**tensors, name: _Absent(name)} for name in absent]
    if list(parameters) == ["data"]:
        trials.append(_Lookups(tensors))
    for trial in trials:
        for site, name in _observed_absences(program, trial).items():
            if site in latent:
                raise BadProgram(
                    f"The site {site!r} observes {name!r}, but {held}, so it would be sampled "
                    f"instead. Add {name!r} to the data file, as null if you do mean to sample it."
                )
    if any(site.role in ("observed", "factor") for site in sites.values()):
        return
    if absent:
        raise BadProgram(
            f"It observes nothing: it takes {absent[0]!r}, but {held}. Add {absent[0]!r} to the "
            "data file, as null if you do mean to sample the prior."
        )
    if unused := [name for name in latent if data.get(name) is not None]:
        raise BadProgram(
            f"It observes nothing, and samples {unused[0]!r}, which the data hold. Pass that to "
            "the site as obs=, or take it out of the data file."
        )


@dataclass(frozen=True)
class _Absent:
    """Stands in for a datum, to show where it would go."""

    name: str


class _Lookups(dict[str, Any]):
    """For `obs=data.get("y")`."""

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(name, _Absent(name) if default is None else default)


class _Watcher(Messenger):
    def __init__(self) -> None:
        super().__init__()
        self.absences: dict[str, str] = {}

    def _pyro_sample(self, site: Any) -> None:
        if isinstance(site["value"], _Absent):
            self.absences[site["name"]] = site["value"].name
            site["value"], site["is_observed"] = None, False


def _observed_absences(program: Authored, data: Data) -> dict[str, str]:
    """The absent datum that each site would observe."""
    watcher = _Watcher()
    with suppress(Exception):  # Any other use of a stand-in fails, and tells nothing.
        trace(Call(watcher(program.bound(data))), np.random.default_rng(0))
    return watcher.absences
