"""A blueprint is the JSON of `FlowCircuit`'s arguments. Programs get one, and need no PyTorch."""

import json
from functools import lru_cache
from typing import Any

import numpy as np

from pplbench.worker import Data, Unavailable, Values

from ..architecture import Architecture, region_graph
from ..regions import RegionGraph
from ..training import start


def options_of(blueprint: str) -> dict[str, Any]:
    """Learned regions come as their scopes and splits."""
    options = json.loads(blueprint)
    if isinstance(options["structure"], dict):
        options["structure"] = RegionGraph(**options["structure"])
    return options


@lru_cache(maxsize=4)
def architecture_of(blueprint: str) -> Architecture:
    options = options_of(blueprint)
    names = ("shape", "structure", "num_replicas", "depth", "delta", "seed")
    shape, graph, *others = (options.pop(name) for name in names)
    if not isinstance(graph, RegionGraph):
        graph = region_graph(shape, options["leaf"], graph, *others)
    options["bound"] = float(options["bound"])
    return Architecture(graph, **options)


def trees_of(data: Data, ppl: str) -> Architecture:
    """For the programs that are written for trees of one-dimensional leaves alone."""
    if json.loads(data["blueprint"])["structure"] == "poon_domingos":
        raise Unavailable(f'The {ppl} program needs "structure": "trees". Use pyro for images.')
    design = architecture_of(data["blueprint"])
    if design.multivariate:
        raise Unavailable(f"The {ppl} program has no {design.leaf} leaves. Use pyro for those.")
    return design


def initial(data: Data, rng: np.random.Generator) -> Values:
    architecture, seed = architecture_of(data["blueprint"]), int(rng.integers(2**63))
    if data["init"] == "paper":
        return start.at_random(architecture, seed)
    return start.from_data(architecture, data["X"], seed)
