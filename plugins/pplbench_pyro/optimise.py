"""Point estimates of any Pyro program, by minibatch Adam.

Besides `rows`, these methods read two more things from a program:

`lr`
    The first learning rate that suits it, for entries that give none.
data named `<name>_validation`, for each name in `rows`
    Held-out rows. They are scored after every epoch, and `patience` stops on that score.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, ClassVar

import numpy as np
import torch
from pyro.distributions.util import scale_and_mask
from pyro.infer.autoguide import init_to_median
from pyro.poutine.messenger import Messenger
from pyro.poutine.util import site_is_subsample
from torch.optim.adam import adam

from pplbench.worker import Clock, Data, Draws, Inference, Unavailable
from pplbench_pyro.adapter import FREED, JACOBIAN
from pplbench_pyro.program import Posterior, Sites, tensors

_DEFAULT_RATE = 0.05
_VALIDATION_BATCHES = 16  # Scored at once: without gradients, more rows fit in the same memory.


class _Scorer(Messenger):
    """Runs a model at given values and collects its log densities.

    It does the work of `AutoDelta` and `Trace_ELBO`, without a guide's pass or two traces a step.
    """

    def __init__(self, values: Sites, with_prior: bool) -> None:
        super().__init__()
        self.values = values
        self.with_prior = with_prior
        self.priors: list[torch.Tensor] = []
        self.likelihoods: list[torch.Tensor] = []

    def _pyro_sample(self, site: Any) -> None:
        if site["name"] in self.values:
            site["value"] = self.values[site["name"]]

    def _pyro_post_sample(self, site: Any) -> None:
        if site["is_observed"] and FREED not in site["infer"]:
            self.likelihoods.append(_log_prob(site))
        elif self.with_prior and not site_is_subsample(site) and JACOBIAN not in site["infer"]:
            self.priors.append(_log_prob(site))


def _log_prob(site: Any) -> torch.Tensor:
    logs = scale_and_mask(site["fn"].log_prob(site["value"]), site["scale"], site["mask"])
    return logs.sum() if logs.ndim else logs


def _total(terms: list[torch.Tensor]) -> torch.Tensor:
    if not terms:
        raise Unavailable("The program observes nothing, so it has no likelihood to maximise.")
    return sum(terms[1:], terms[0])


class _Rows:
    """Data that can be cut into batches. Without row names, all of it counts as one row."""

    def __init__(self, data: dict[str, Any], names: tuple[str, ...]) -> None:
        self.data = data
        self.names = names
        self.count = len(data[names[0]]) if names else 1

    def batches(self, size: int, shuffle: bool = False) -> Iterator[tuple[dict[str, Any], int]]:
        """Each batch, with its number of rows."""
        if size >= self.count:
            yield self.data, self.count
            return
        order = torch.randperm(self.count) if shuffle else slice(None)
        for parts in zip(*(self.data[name][order].split(size) for name in self.names), strict=True):
            yield self.data | dict(zip(self.names, parts, strict=True)), parts[0].shape[0]


class _Adam:
    """PyTorch's fused Adam, going uphill. Its `Optimizer` class would slow a small step."""

    def __init__(self, point: Sites) -> None:
        self.leaves = list(point.values())
        self.moments = [[torch.zeros_like(leaf) for leaf in self.leaves] for _ in range(2)]
        self.counts = [torch.zeros((), dtype=torch.float32) for _ in self.leaves]

    def step(self, objective: torch.Tensor, rate: float) -> None:
        grads = torch.autograd.grad(objective, self.leaves, materialize_grads=True)
        # The fused kernel ignores strides.
        dense = [grad.contiguous() for grad in grads]
        with torch.no_grad():
            adam(
                self.leaves, dense, *self.moments, [], self.counts, fused=True, maximize=True,
                lr=rate, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0.0, amsgrad=False,
            )  # fmt: skip


@contextmanager
def _without_subnormals() -> Iterator[None]:
    """The moments of a parameter that no batch reaches decay to subnormals, which are slow."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


class _Optimiser(Inference):
    with_prior: ClassVar[bool]

    def compile(self, data: Data) -> None:
        self.batch_size = self.settings.infer_args["batch_size"]
        self.posterior = Posterior(self.program, data, self.settings, self.batch_size)
        if self.posterior.discrete:
            raise Unavailable(
                f"The discrete sites {self.posterior.discrete} have no gradient. "
                "Sum them out in the program, or use nuts, meanfield or fullrank."
            )
        self.constraints = {name: each.inv for name, each in self.posterior.transforms.items()}
        names = tuple(getattr(self.program, "rows", ()))
        self.train = _Rows(tensors(self.program, data), names)
        held_out = {name: data.get(f"{name}_validation", ()) for name in names}
        self.validation = None
        if any(map(len, held_out.values())):
            self.validation = _Rows(tensors(self.program, {**data, **held_out}), names)
        elif self.settings.infer_args["patience"]:
            raise Unavailable(
                "`patience` needs validation rows, and these data have none. Remove it; for pfc, "
                "you can lower `train_frac` instead."
            )
        # PyTorch sets autograd and Adam up on first use, which no trial should pay for.
        point = {name: torch.zeros(shape) for name, shape in self.posterior.shapes.items()}
        point = {name: x.requires_grad_() for name, x in point.items()}
        self._step(point, _Adam(point), 0.0, *next(self.train.batches(self.batch_size)))

    @_without_subnormals()
    def infer(self, seed: int, clock: Clock) -> Draws:
        patience = self.settings.infer_args["patience"]
        start = self.posterior.start(seed, init_to_median)
        point = {
            name: x.detach().contiguous().clone().requires_grad_() for name, x in start.items()
        }
        optimiser, rates = _Adam(point), self._rates()
        train: list[float] = []
        validation: list[float] = []
        kept, kept_epoch = point, 0
        for epoch, epoch_rates in enumerate(rates):
            batches = self.train.batches(self.batch_size, shuffle=True)
            logs = [
                self._step(point, optimiser, rate, *batch)
                for rate, batch in zip(epoch_rates.tolist(), batches, strict=True)
            ]
            train.append(float(torch.stack(logs).sum()) / self.train.count)
            if not math.isfinite(train[-1]):
                raise FloatingPointError(
                    f"The log likelihood became {train[-1]} in epoch {epoch + 1}. "
                    "Lower `lr` in `infer_args`, or standardise the data."
                )
            if self.validation:
                # It is part of the inference only if it decides when to stop.
                with nullcontext() if patience else clock.paused():
                    validation.append(self._score(point, self.validation))
            if not patience:
                kept_epoch = epoch
            elif epoch == 0 or validation[epoch] > validation[kept_epoch]:
                kept, kept_epoch = {name: x.detach().clone() for name, x in point.items()}, epoch
            elif epoch - kept_epoch >= patience:
                break
        return Draws(
            self.posterior.constrain({name: x.detach()[None] for name, x in kept.items()}),
            gradients=len(train) * rates.shape[1],
            extras={
                "train_log_likelihood": np.array(train),
                "validation_log_likelihood": np.array(validation),
                "kept_epoch": kept_epoch,
            },
        )

    def _rates(self) -> np.ndarray:
        """The learning rate of each (epoch, step)."""
        args = self.settings.infer_args
        shape = (args["epochs"], math.ceil(self.train.count / self.batch_size))
        rate = args.get("lr") or getattr(self.program, "lr", _DEFAULT_RATE)
        if args.get("schedule", "constant" if "lr" in args else "cosine") == "constant":
            return np.full(shape, float(rate))
        angles = np.linspace(0, np.pi, math.prod(shape), endpoint=False)
        return rate * (1 + np.cos(angles.reshape(shape))) / 2

    def _step(
        self, point: Sites, optimiser: _Adam, rate: float, batch: dict[str, Any], size: int
    ) -> torch.Tensor:
        """Take one step, and return the batch's log likelihood before it."""
        scorer = self._run(point, batch, self.with_prior)
        # Adam ignores the objective's scale, so this is a sum: a short last batch counts for less.
        objective = log_likelihood = _total(scorer.likelihoods)
        if self.with_prior:
            objective = objective + _total(scorer.priors) * (size / self.train.count)
        optimiser.step(objective, rate)
        return log_likelihood.detach()

    @torch.no_grad()
    def _score(self, point: Sites, rows: _Rows) -> float:
        """The mean log likelihood of these rows."""
        batches = rows.batches(_VALIDATION_BATCHES * self.batch_size)
        totals = [_total(self._run(point, batch, False).likelihoods) for batch, _ in batches]
        return float(_total(totals)) / rows.count

    def _run(self, point: Sites, batch: dict[str, Any], with_prior: bool) -> _Scorer:
        # No Jacobians: the optimum is that of the density over the program's own parameters.
        values = {name: self.constraints[name](x) for name, x in point.items()}
        with _Scorer(values, with_prior) as scorer:
            self.program.model(batch)
        return scorer


class Map(_Optimiser):
    with_prior = True


class Mle(_Optimiser):
    with_prior = False
