import pymc as pm
from priors import PRIOR_MEAN


def model(y, sd_y, group, w, counts):
    with pm.Model() as built:
        pm.Normal("y", pm.Normal("b", PRIOR_MEAN, 1, shape=(2, 3)), sd_y, observed=y)
        pm.Normal("w", pm.Normal("a", 0, 1, shape=2)[group - 1], 1, observed=w)
        pm.Poisson("counts", pm.Gamma("rate", 2, 1), observed=counts)
    return built


def discrete(data):
    with model(*(data[name] for name in ("y", "sd_y", "group", "w", "counts"))) as built:
        pm.Normal("signal", pm.Bernoulli("switch", 0.3), 1, observed=1.5)
    return built
