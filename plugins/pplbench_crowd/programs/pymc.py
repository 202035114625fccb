"""Crowdsourced annotation in PyMC, with the true classes summed out."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from pytensor import shared
from pytensor.tensor import TensorVariable

from pplbench.worker import Data
from pplbench_crowd.start import initial

__all__ = ["initial", "model"]


class StickBreaking(Transform):
    """The simplex as Pyro and NumPyro see it: each element's share of what is left.

    A Dirichlet's shares are independent. PyMC's own transform ties every coordinate to the rarest
    label, and NUTS then takes five times as many gradients.
    """

    name = "shares"

    def forward(self, value: TensorVariable, *inputs: object) -> TensorVariable:
        left = pt.cumsum(value[..., :0:-1], axis=-1)[..., ::-1]
        return pt.log(value[..., :-1]) - pt.log(left)

    def backward(self, value: TensorVariable, *inputs: object) -> TensorVariable:
        return pt.exp(self._log_simplex(value))

    def log_jac_det(self, value: TensorVariable, *inputs: object) -> TensorVariable:
        return self._log_simplex(value).sum(axis=-1)

    def _log_simplex(self, value: TensorVariable) -> TensorVariable:
        log_left = pt.cumsum(-pt.softplus(value), axis=-1)
        return pt.concatenate([value + log_left, log_left[..., -1:]], axis=-1)


def model(data: Data) -> pm.Model:
    categories, items = data["num_categories"], data["n"]
    shape = (data["k"], categories, categories)
    # An index for each class and label, since PyTensor gathers and scatters fastest in vectors.
    classes = np.arange(categories)[:, None]
    sources = np.ravel_multi_index((data["labeler"], classes, data["label"]), shape).ravel()
    targets = (classes * items + data["item"]).ravel()
    with pm.Model() as crowd:
        prev = pm.Dirichlet("prev", data["prev_prior"], default_transform=StickBreaking())
        confusion = pm.Dirichlet(
            "confusion_matrix",
            data["confusion_prior"],
            shape=shape,
            default_transform=StickBreaking(),
        )
        # `pm.Data` would narrow the indexes, to 16 bits in float32.
        by_label = pt.log(confusion).ravel()[shared(sources, "sources")]
        by_item = pt.zeros(categories * items)[shared(targets, "targets")].inc(by_label)
        joint = pt.log(prev)[:, None] + by_item.reshape((categories, items))
        pm.Potential("labels", pt.logsumexp(joint, axis=0))
    return crowd
