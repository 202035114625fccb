import pyro.distributions as dist
import torch
from priors import PRIOR_MEAN
from pyro import sample


def model(y, sd_y, group, w, counts):
    b = sample("b", dist.Normal(torch.full((2, 3), PRIOR_MEAN), 1).to_event(2))
    sample("y", dist.Normal(b, sd_y).to_event(2), obs=y)
    a = sample("a", dist.Normal(torch.zeros(2), 1).to_event(1))
    sample("w", dist.Normal(a[group - 1], 1).to_event(1), obs=w)
    rate = sample("rate", dist.Gamma(2.0, 1.0))
    sample("counts", dist.Poisson(rate).expand([3]).to_event(1), obs=counts)
