"""Models as PyMC's users write them."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt

DATA = {
    "y": np.array([0.3, np.nan, -1.2, 2.0, 0.7]),
    "group": np.array([0, 2, 1, 1, 0]),
    "unused": "text",
}


def everything(y, group, scale=2.0):
    coords = {
        "group": ["north", "east", "south"],
        "day": pd.date_range("2024-02-28", periods=2),
        "year": np.array([1990, 2000]),
    }
    with pm.Model(coords=coords) as model:
        index = pm.Data("index", group, dims="row")
        top = pm.HalfNormal("top", pytensor.shared(scale))
        pm.Uniform("below", 0, top)
        pm.Dirichlet("share", np.full(3, 4.0), dims="group")
        ordered = pm.distributions.transforms.ordered
        pm.Normal("cuts", 0, 1, transform=ordered, initval=[-1, 1], dims="day")
        sd = pm.LogNormal.dist(0, 0.3, shape=2)
        factor = pm.LKJCholeskyCov("chol", n=2, eta=3, sd_dist=sd, store_in_trace=False)[0]
        pm.Deterministic("cov", factor @ factor.T, dims=("year", "year"))
        with pm.Model("inner"):
            effect = pm.ZeroSumNormal("effect", pytensor.shared(1.0), dims="group")
        mean = pm.Deterministic("mean", effect[index], dims="row")
        pm.Deterministic("of_data", index * 2)
        pm.Deterministic("replica", mean + pm.Normal.dist(shape=5))
        pm.Potential("penalty", -pt.square(top))
        pm.Normal("y", mean, 1, observed=y, dims="row")
    return model


def regression(x, y=None):
    with pm.Model() as model:
        slope, sd = pm.Normal("slope"), pm.HalfNormal("sd", initval=30)
        pm.Normal("seen", slope * x, sd, observed=y)
        pm.Deterministic("errors", y - slope * x if y is not None else slope)
    return model


def switch(y):
    with pm.Model() as model:
        pm.Poisson("extra", 2)
        mean = pm.Normal("mean", 2 * pm.Bernoulli("on", 0.3))
        pm.Poisson("y", pt.exp(mean), observed=y)
    return model
