import numpyro.distributions as dist
from numpyro import handlers, sample
from priors import PRIOR_MEAN


def model(y, sd_y, group, w, counts=None):
    b = sample("b", dist.Normal(PRIOR_MEAN, 1).expand([2, 3]).to_event(2))
    sample("y", dist.Normal(b, sd_y).to_event(2), obs=y)
    a = sample("a", dist.Normal(0, 1).expand([2]).to_event(1))
    sample("w", dist.Normal(a[group - 1], 1).to_event(1), obs=w)
    rate = sample("rate", dist.Gamma(2, 1))
    sample("counts", dist.Poisson(rate).expand([3]).to_event(1), obs=counts)


def discrete(y, sd_y, group, w, counts):
    model(y, sd_y, group, w, counts)
    sample("signal", dist.Normal(sample("switch", dist.Bernoulli(0.3)), 1), obs=1.5)


wrapped = handlers.reparam(model, config={})


def bounded():
    top = sample("top", dist.Normal(0, 1))
    sample("below", dist.TruncatedNormal(top, 1, high=top))
