"""Do two programs define one model? Their densities must differ by a constant at both's probes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pplbench.records.result import SameModel
from pplbench.worker.protocol import Evaluated

_ABSOLUTE, _RELATIVE = 5e-7, 1e-10
# Libraries approximate special functions and integrals, and data files round. That is no fault.
_MATERIAL, _MATERIAL_RELATIVE = 1e-3, 1e-6


@dataclass(frozen=True)
class Compared:
    """One probe, as the model and as the program see it."""

    reach: str
    moved: Sequence[str]
    """The shared variables to suspect if it disagrees with the last probe that has none."""
    from_model: bool
    model: Evaluated
    program: Evaluated

    @property
    def at_home(self) -> Evaluated:
        return self.model if self.from_model else self.program

    @property
    def abroad(self) -> Evaluated:
        return self.program if self.from_model else self.model

    @property
    def size(self) -> float:
        return max(abs(self.model.log_density), abs(self.program.log_density))

    @property
    def residual(self) -> float:
        return self.program.log_density - self.model.log_density


def judge(probes: Sequence[Compared], model: str) -> SameModel:
    """`model` is what to call the model's side."""
    near = [probe for probe in probes if probe.reach == "near"]
    if not near or any(probe.at_home.status == "unknown" for probe in near):
        return _unchecked(f"Its parameters do not map one to one to those of {model}.")
    probes = [probe for probe in probes if probe.at_home.status == "inside"]
    if found := _beyond_support(probes, model) or _other_values(probes, model):
        return found
    if any(probe.abroad.status == "unknown" for probe in near):
        return _unchecked(f"Its parameters could not be mapped to those of {model} and back.")
    inside = [probe for probe in probes if probe.abroad.status == "inside"]
    near = [probe for probe in inside if probe.reach == "near"]
    usual = [probe for probe in inside if probe.reach != "wide"]
    if len(near) < 2:
        return _unchecked("Too few points have a finite density.")
    coarse = min(_slack(probe, _ABSOLUTE, _RELATIVE) for probe in near) > _MATERIAL
    if coarse and _agree(near, _ABSOLUTE, _RELATIVE):
        return _unchecked("Rounding could hide a difference between the densities.")
    discrepancy = float(np.ptp([probe.residual for probe in usual]))
    if _agree(usual, _ABSOLUTE, _RELATIVE):
        if any(probe.reach == "far" and probe.abroad.status == "outside" for probe in probes):
            return _unchecked(f"Far from the posterior, only one of it and {model} has a density.")
        if _agree(inside, _MATERIAL, _MATERIAL_RELATIVE):
            return SameModel("same", discrepancy=discrepancy)
        usual, discrepancy = inside, float(np.ptp([probe.residual for probe in inside]))
    variable = _blame(near if not _agree(near, _ABSOLUTE, _RELATIVE) else usual)
    differs = f"Its log density differs from that of {model} by up to {discrepancy:.3g}"
    differs += f", most of all through {variable}" * bool(variable)
    if _agree(near, _ABSOLUTE, _RELATIVE):
        message = f"{differs}, but only at extreme values, where rounding may be the cause."
    elif _agree(inside, _MATERIAL, _MATERIAL_RELATIVE):
        message = f"{differs}. That is so little that rounding may be the cause."
    else:
        message = f"{differs}. Compare that variable's prior, Jacobian and use."
        return SameModel("different", variable, discrepancy, message)
    return SameModel("not_checked", variable, discrepancy, message)


def _unchecked(message: str) -> SameModel:
    return SameModel("not_checked", message=message)


def _agree(probes: Sequence[Compared], absolute: float, relative: float) -> bool:
    """Each probe has its own slack, so that one huge density excuses no other."""
    residual = np.array([probe.residual for probe in probes])
    slack = np.array([_slack(probe, absolute, relative) for probe in probes])
    return bool((residual - slack).max() <= (residual + slack).min())


def _slack(probe: Compared, absolute: float, relative: float) -> float:
    return absolute + relative * probe.size + probe.model.noise + probe.program.noise


def _beyond_support(probes: Sequence[Compared], model: str) -> SameModel | None:
    outside = [probe for probe in probes if probe.abroad.status == "outside"]
    certain = [p for p in outside if p.reach == "near" or (p.reach == "far" and p.abroad.culprit)]
    if not certain:
        return None
    probe = max(certain, key=lambda probe: (bool(probe.abroad.culprit), bool(probe.moved)))
    variable = probe.abroad.culprit or next(iter(probe.moved), None)
    allows, excludes = (model, "it") if probe.from_model else ("It", model)
    message = (
        f"{allows} allows values{f' of {variable}' * bool(variable)} that {excludes} rules out. "
        "Compare their bounds and supports."
    )
    return SameModel("different", variable, None, message)


def _other_values(probes: Sequence[Compared], model: str) -> SameModel | None:
    for probe in probes:
        if probe.reach == "near" and probe.abroad.status == "inside":
            for name, value in probe.model.values.items():
                own = np.ravel(probe.program.values[name])
                if not np.allclose(own, np.ravel(value), 1e-4, 1e-6, equal_nan=True):
                    message = f"From the same parameters, it and {model} derive another {name}."
                    return SameModel("different", name, None, f"{message} Compare the two.")
    return None


def _blame(probes: Sequence[Compared]) -> str | None:
    """The variable whose own moves change the difference, in both's coordinates."""
    changes: dict[str, dict[bool, list[float]]] = {}
    bases: dict[bool, float] = {}
    for probe in probes:
        if not probe.moved:
            bases[probe.from_model] = probe.residual
        for name in probe.moved if probe.from_model in bases else ():
            change = abs(probe.residual - bases[probe.from_model])
            changes.setdefault(name, {}).setdefault(probe.from_model, []).append(change)
    least = {name: min(map(np.mean, sides.values())) for name, sides in changes.items()}
    return max(least, key=lambda name: float(least[name]), default=None)
