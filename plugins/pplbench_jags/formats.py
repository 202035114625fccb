"""The files that JAGS reads (R's dump format) and writes (CODA)."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pplbench.worker import Values

_DIGITS = 6  # JAGS's command line writes no more, and has no setting for it.
_SPELLINGS = {"nan": "NA", "inf": "1e+999", "-inf": "-1e+999"}


def dump(values: Values) -> str:
    """The numeric entries, exactly. NaN means missing; the format has no empty array."""
    lines = []
    for name, value in values.items():
        array = np.asarray(value)
        if array.dtype.kind not in "biuf" or not array.size:
            continue
        numbers = map(repr, array.astype(float).ravel(order="F").tolist())
        text = f"c({','.join(_SPELLINGS.get(number, number) for number in numbers)})"
        if array.ndim > 1:
            text = f"structure({text}, .Dim = c({','.join(map(str, array.shape))}))"
        lines.append(f'"{name}" <- {text}\n')
    return "".join(lines)


def read_given(file: Path) -> dict[str, np.ndarray]:
    """For each of the model's arrays in a dump by JAGS, True where it is not missing."""
    masks = {}
    for name, text in re.findall(r"`([A-Za-z][\w.]*)` <-([^`]*)", file.read_text()):
        # Later versions of JAGS spell the attribute `dim`.
        numbers, _, dims = text.replace(", dim", ", .Dim").partition(", .Dim")
        mask = np.array(["NA" not in number for number in numbers.split(",")])
        shape = [int(size) for size in re.findall(r"\d+", dims)]
        masks[name] = mask.reshape(shape or -1, order="F")
    return masks


def read_coda(folder: Path, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, np.ndarray]:
    """Each monitored variable, draw axis first. An element that JAGS left out is NaN."""
    # Lines such as `beta[2,1] 1001 2000`, for equally long stretches of the chain's file.
    elements = (folder / "CODAindex.txt").read_text().split()[::3]
    series = np.loadtxt(folder / "CODAchain1.txt", usecols=1).reshape(len(elements), -1)
    rows: dict[str, dict[tuple[int, ...], int]] = {}
    for row, element in enumerate(elements):
        name, _, index = element.removesuffix("]").partition("[")
        rows.setdefault(name, {})[tuple(int(i) - 1 for i in index.split(",") if i)] = row
    arrays = {}
    for name, places in rows.items():
        extent = [1 + max(axis) for axis in zip(*places, strict=True)]
        array = np.full((series.shape[1], *extent), np.nan)
        for place, row in places.items():
            np.moveaxis(array, 0, -1)[place] = series[row]
        # JAGS writes an array of one element as a scalar.
        if not extent and set(shapes.get(name, ())) == {1}:
            array = array.reshape(-1, *shapes[name])
        arrays[name] = array
    return arrays


def coarsely_rounded(draws: np.ndarray) -> bool:
    """Whether writing has changed the variance of any element by more than about 1%."""
    size = np.abs(draws).max(axis=0)
    # Constants and small whole numbers are written exactly.
    exact = (draws == draws.round()).all(axis=0) & (size < 10 ** (_DIGITS - 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        step = 10 ** (np.floor(np.log10(size)) + 1 - _DIGITS)
        return bool((~exact & (draws.std(axis=0) < 3 * step)).any())
