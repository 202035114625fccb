PRIOR_SD = 1.0


def posterior(data):
    precision = len(data["y"]) + PRIOR_SD**-2
    return data["y"].sum(axis=0) / precision, precision**-0.5


def log_density(values, data):
    mu = values["mu"]
    return 7.0 - 0.5 * (((mu / PRIOR_SD) ** 2).sum() + ((data["y"] - mu) ** 2).sum())
