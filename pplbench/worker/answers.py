"""Answers the core's questions about a program, from its PPL's `Inspection`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pplbench.worker import likelihoods
from pplbench.worker.api import Data
from pplbench.worker.held_out import why_unscorable
from pplbench.worker.inspection import BadProgram, Inspection
from pplbench.worker.probes import centre_of, probes_around
from pplbench.worker.protocol import Description, Probe
from pplbench.worker.pushforward import Pushforward

Inspect = Callable[[Data], Inspection]


def answer(question: Mapping[str, Any], inspect: Inspect, program: Any, data: Data) -> Any:
    inspection = inspect(data)
    with np.errstate(all="ignore"):
        if question["about"] == "program":
            return _describe(question, inspect, inspection, program, data)
        if question["about"] == "densities":
            return [_densities(inspection, **query) for query in question["queries"]]
        if question["about"] == "points":
            centre = centre_of(inspection, program, data)
            return Pushforward(inspection, list(question["draws"]), True, centre).locate(
                question["draws"]
            )
        if question["about"] == "log_density":
            return np.array([inspection.log_density(x) for x in question["points"]])
        names, test = question["names"], question["test"]
        draws, thinned = question["draws"], question["thinned"]
        return {
            "train": thinned and likelihoods.some_units(inspection, thinned, names),
            "test": draws and likelihoods.sums(inspect(test), draws, names),
        }


def _describe(
    question: Mapping[str, Any], inspect: Inspect, inspection: Inspection, program: Any, data: Data
) -> Description:
    if not any(declared.sampled for declared in inspection.variables.values()):
        raise BadProgram("It has no parameter, so there is nothing to sample. Declare one.")
    centre = None if inspection.dim is None else centre_of(inspection, program, data)
    probes = [] if centre is None else probes_around(inspection, centre, question["compared"])
    predictive, asked = question["predictive"], question["log_lik"]
    names, why = likelihoods.source(inspection, asked, centre) if predictive else ([], None)
    if names and (test := question["test"]) is not None:
        why = why_unscorable(inspect, inspection, data, test, names, centre)
    return Description(
        variables=inspection.variables,
        dim=inspection.dim,
        first_index=inspection.first_index,
        probes=probes,
        log_lik=names,
        recorded=likelihoods.recorded(inspection),
        why_no_lpd=why,
    )


def _densities(
    inspection: Inspection, probes: Any, basis: Any, mapped: bool, wanted: Any, start: np.ndarray
) -> Any:
    density = Pushforward(inspection, basis, mapped, start)
    return [density.at(Probe(**probe), wanted) for probe in probes]
