"""A circuit as one NPZ file: plain arrays and a JSON header."""

import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from .architecture import Architecture
from .regions import RegionGraph
from .transforms import Logit, Standardize

_FORMAT = 1
_OPTIONS = ("leaf", "num_units", "num_bins", "bound", "num_splines")
_TRANSFORMS: dict[str, Any] = {"Standardize": Standardize, "Logit": Logit}


class Saved(NamedTuple):
    graph: RegionGraph
    options: dict[str, Any]
    transforms: list[nn.Module]
    state: dict[str, Tensor]


def save(
    path: str | PathLike[str],
    design: Architecture,
    transforms: Sequence[nn.Module],
    state: Mapping[str, Tensor],
) -> None:
    kinds = [type(transform).__name__ for transform in transforms]
    if not set(kinds) <= set(_TRANSFORMS):
        raise ValueError(
            "Only Standardize, Logit and AffineTransform can be saved without pickle. Save the "
            "circuit below the transform, and call transformed() again after loading."
        )
    header = {
        "format": _FORMAT,
        "options": {name: getattr(design, name) for name in _OPTIONS},
        "scopes": design.graph.scopes,
        "splits": design.graph.splits.tolist(),
        "transforms": kinds,
    }
    arrays = {name: tensor.cpu().numpy() for name, tensor in state.items()}
    with Path(path).open("wb") as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


@contextmanager
def reading(path: str | PathLike[str]) -> Iterator[Saved]:
    """The file's contents. If they then build no circuit, that is the file's fault too."""
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        header = json.loads(arrays.pop("header").tobytes())
        if header["format"] != _FORMAT:
            raise ValueError(f"its format is {header['format']}, not {_FORMAT}")
        transforms = []
        for index, kind in enumerate(header["transforms"]):
            prefix = f"transforms.{index}."
            fields = {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}
            transforms.append(_TRANSFORMS[kind](**fields))
        graph = RegionGraph(header["scopes"], header["splits"])
        state = {name: torch.from_numpy(array) for name, array in arrays.items()}
        yield Saved(graph, header["options"], transforms, state)
    except (EOFError, KeyError, RuntimeError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is not a file written by FlowCircuit.save: {error}") from error
