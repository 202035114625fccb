"""The program that the tests of the compiled backends share, and its data."""

from pathlib import Path

import numpy as np

from pplbench.tables.named import named_values
from tests.plugins.stan import direct

source = Path(__file__).with_name("authored") / "model" / "everything.stan"

MATRICES = np.arange(16.0).reshape(4, 2, 2)
DATA = named_values(
    {
        "N": 3,
        "y": [0.5, 1.5, 4],
        "pick": [1, 2],
        "none": [],
        "odd": ["NaN", "Inf", "-Inf"],
        "pairs": [{"1": i, "2": matrix.tolist()} for i, matrix in enumerate(MATRICES)],
        # The program's comment has these words.
        "kind": [[1], [2, 3]],
        "output": "text",
    }
)
SHAPES = {
    "mu": (),
    "sigma": (),
    "weights": (3,),
    "cuts": (2,),
    "L": (3, 3),
    "both.1": (2,),
    "both.2": (2, 2),
    "centre": (),
    "small": (),
    "noise": (),
    "odd_again": (3,),
    "pairs_again.1": (4,),
    "pairs_again.2": (4, 2, 2),
    "z": (2, 2),
}


def settings(scratch, backend, **changes):
    tools = {"cmdstan": direct.tool_path("stan")} if backend == "cmdstan" else {}
    shapes = SHAPES | {"nothing": (0,)}
    return direct.settings(scratch, backend=backend, tools=tools, **{"shapes": shapes} | changes)


def assert_outputs(draws):
    """Every element is where the program put it."""
    count = len(draws["mu"])
    expected = {name: (count, *shape) for name, shape in (SHAPES | {"nothing": (0,)}).items()}
    assert {name: value.shape for name, value in draws.items()} == expected
    np.testing.assert_allclose(draws["centre"], draws["mu"] + 1)
    np.testing.assert_allclose((draws["L"] ** 2).sum(axis=-1), 1)
    assert (draws["both.2"] > 0).all()
    np.testing.assert_array_equal(draws["odd_again"][-1], [np.nan, np.inf, -np.inf])
    np.testing.assert_array_equal(draws["pairs_again.1"][-1], [0, 1, 2, 3])
    np.testing.assert_array_equal(draws["pairs_again.2"][-1], MATRICES)
    np.testing.assert_array_equal(draws["z"][-1], [[1, 2], [3, draws["mu"][-1]]])
