"""Points in a program's own support, at which its density can be compared with another's."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pplbench.worker.api import Data, Values
from pplbench.worker.bulk import find_bulk
from pplbench.worker.inspection import BadProgram, Inspection
from pplbench.worker.protocol import Probe

_WIDE = 30
_STARTS = (2.0, 0.5, 0.1, 5.0)  # Samplers start within the first.
_TRIES, _ENOUGH = 100, 4
# An observation that costs under 20 nats cannot have been rounded to a probability of 0.
_NEAR_NATS = 12
_HALVINGS = 40


def centre_of(inspection: Inspection, program: Any, data: Data) -> np.ndarray:
    """A good point among those where samplers start. Raises `BadProgram` if none is finite."""
    assert inspection.dim is not None
    rng, found = np.random.default_rng(0), []
    for attempt in range(_TRIES * len(_STARTS)):
        point = rng.uniform(-1, 1, inspection.dim) * _STARTS[attempt % len(_STARTS)]
        if attempt == 0:
            first = point = point / 1000
        elif hasattr(program, "initial"):
            point = inspection.unconstrain(program.initial(data, rng), point)
        if np.isfinite(value := inspection.log_density(point)):
            found.append((value, point))
        if len(found) == _ENOUGH:
            break
    if not found:
        raise BadProgram(
            f"Its density is zero or NaN at all {_TRIES * len(_STARTS)} points that were tried. "
            f"{inspection.why_not_finite(first)} Check the parameters' bounds, and that the data "
            "lie in their distributions' supports.".replace("  ", " ")
        )
    return max(found, key=lambda pair: pair[0])[1]


def probes_around(inspection: Inspection, centre: np.ndarray, search: bool) -> list[Probe]:
    """Dispersed points, each followed by its copies in which one parameter has moved.

    With `search` they follow the posterior's place and scale, as a comparison needs.
    """
    rng = np.random.default_rng(1)
    places = dict(_places(inspection, centre, rng))
    everywhere = np.ones(centre.size)
    bulk, widths = centre, everywhere
    if search:
        bulk, widths = find_bulk(inspection.log_density, centre, places.values())

    def scatter(radii: np.ndarray) -> np.ndarray:
        return radii * rng.choice([-1, 1], radii.size) * rng.uniform(0.5, 1.5, radii.size)

    def near(start: np.ndarray, move: np.ndarray) -> np.ndarray:
        lowest = inspection.log_density(start) - _NEAR_NATS - np.count_nonzero(move) / 2
        for _ in range(_HALVINGS):
            if inspection.log_density(start + move) >= lowest:
                break
            move = move / 2
        return start + move

    wide = np.abs(scatter(_WIDE * np.maximum(widths, 1)))
    rounds = [("near", scatter(2 * widths)) for _ in range(3)]
    rounds += [("far", scatter(everywhere)), ("wide", wide), ("wide", -wide)]
    points: list[tuple[np.ndarray, str, str | None]] = []
    for reach, move in rounds:
        base = centre + scatter(everywhere) if reach == "far" else near(bulk, scatter(widths))
        if _sound(inspection, base):
            points.append((base, "far" if reach == "far" else "near", None))
            for name, place in places.items():
                x = near(base, place * move) if reach == "near" else base + place * move
                if _sound(inspection, x):
                    points.append((x, reach, name))
    decided = _decided(inspection, [x for x, _, moved in points if moved is None])
    return [
        Probe({k: v for k, v in inspection.values(x).items() if k in decided}, reach, moved, x)
        for x, reach, moved in points
    ]


def parameters_at(inspection: Inspection, x: np.ndarray) -> Values:
    values = inspection.values(x)
    return {name: values[name] for name, each in inspection.variables.items() if each.sampled}


def _places(
    inspection: Inspection, centre: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray]]:
    """Which coordinates of a point belong to each parameter."""
    other = centre + rng.uniform(1e-3, 2e-3, centre.size)
    for name, value in parameters_at(inspection, other).items():
        try:
            place = np.abs(inspection.unconstrain({name: value}, centre) - centre) > 1e-6
        except ValueError:
            continue
        if place.any():
            yield name, place


def _sound(inspection: Inspection, x: np.ndarray) -> bool:
    """Whether the density is finite, and rounding has not hidden the point from its values."""
    if not np.isfinite(inspection.log_density(x)):
        return False
    try:
        given = parameters_at(inspection, x)
        back = inspection.unconstrain(given, x)
    except ValueError:
        return False
    if np.allclose(back, x, rtol=1e-9, atol=1e-9):
        return True
    # A unit vector has more coordinates than it needs, so only its values come back.
    return np.abs(x).max() < 5 and all(
        np.allclose(value, given[name], rtol=1e-12, atol=1e-12)
        for name, value in parameters_at(inspection, back).items()
    )


def _decided(inspection: Inspection, points: list[np.ndarray]) -> set[str]:
    """The variables that are not generated at random."""
    names = set(inspection.variables)
    for x in points:
        first, *others = (inspection.values(x, seed) for seed in range(8))
        names -= {
            name
            for name in names
            if any(not np.array_equal(first[name], other[name], equal_nan=True) for other in others)
        }
    return names
