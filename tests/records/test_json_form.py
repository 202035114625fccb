import json
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pplbench.records.json_form import from_row, to_row
from pplbench.records.result import Coverage, Spread, Standing
from tests.support.made_up import row

FIGURES = st.none() | st.floats(allow_nan=False, allow_infinity=False)


@given(st.text(), FIGURES, FIGURES, st.none() | st.integers(1, 9))
def test_a_result_comes_back_from_json_as_it_was(label, lpd, ess, rank):
    standing = rank and Standing(rank, "lpd", -1.5, -2.0, -1.0)
    result = replace(
        from_row(row(label)),
        lpd=lpd,
        ess_tail=Spread(min=ess),
        coverage=Coverage(0.5, 0.75, 4),
        standing=standing,
        why_unranked=None if rank else "stuck",
    )
    written = json.loads(json.dumps(to_row(result), allow_nan=False))
    assert from_row(written) == result
    assert (written["rank"], written["coverage"]["90"]) == (rank, 0.75)


def test_numpy_values_become_plain_and_undefined_ones_null():
    figures = {"pll": np.float64(-math.inf), "gradients": np.int64(7), "lpd_folds": [1.0, math.nan]}
    written = to_row(replace(from_row(row("a")), **figures))
    assert json.dumps([written[key] for key in figures]) == "[null, 7, [1.0, null]]"


@pytest.mark.parametrize(
    "spoilt", [{"infer_s": "fast"}, {"kind": "guess"}, {"standing": None}, {"ess_bulk": 3}]
)
def test_a_wrong_row_is_refused(spoilt):
    with pytest.raises(ValueError):
        from_row(row("a") | spoilt)


def test_a_missing_figure_is_not_taken_for_an_undefined_one():
    with pytest.raises(ValueError, match="rhat_max"):
        from_row({key: value for key, value in row("a").items() if key != "rhat_max"})
