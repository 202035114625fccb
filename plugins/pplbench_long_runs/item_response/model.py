"""The two-parameter logistic model of students' answers to items. The answers are generated."""

from collections.abc import Mapping

import numpy as np
import xarray as xr
from scipy.special import expit

from pplbench import Variable
from pplbench_long_runs.densities import bernoulli, normal
from pplbench_long_runs.posterior import FixedPosterior

_STUDENTS, _ITEMS = 200, 20
_PRIOR_SDS = {"ability": 1.0, "difficulty": 1.0, "log_discrimination": 0.5}


class ItemResponse(FixedPosterior):
    name = "item_response"

    def data(self) -> xr.Dataset:
        rng = np.random.RandomState(0)  # Unlike `Generator`, its stream is frozen.
        truth = {
            name: rng.normal(0, sd, _STUDENTS if name == "ability" else _ITEMS)
            for name, sd in _PRIOR_SDS.items()
        }
        correct = rng.random_sample((_ITEMS, _STUDENTS)) < expit(_logits(truth))
        return xr.Dataset(
            {"Y": (("item", "student"), correct.astype(np.int64))},
            attrs={"num_items": _ITEMS, "num_students": _STUDENTS},
        )

    def variables(self, data: xr.Dataset) -> dict[str, Variable]:
        per_item = Variable({"item": data.sizes["item"]})
        return {
            "ability": Variable({"student": data.sizes["student"]}),
            "difficulty": per_item,
            "log_discrimination": per_item,
        }

    def log_joint(self, values: Mapping[str, np.ndarray], data: xr.Dataset) -> float:
        prior = sum(normal(values[name], sd) for name, sd in _PRIOR_SDS.items())
        return prior + bernoulli(data["Y"].to_numpy(), _logits(values))


def _logits(values: Mapping[str, np.ndarray]) -> np.ndarray:
    """Over (item, student)."""
    lead = values["ability"] - values["difficulty"][:, None]
    return np.exp(values["log_discrimination"])[:, None] * lead
