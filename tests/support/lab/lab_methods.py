import numpy as np

from pplbench.worker import Draws, Inference


class Right:
    prior_sd = 1.0


class WrongPrior:
    prior_sd = 0.5


class Raises:
    """It has no prior."""


def density(program, data, settings):
    return lambda v: (
        -0.5 * (((v["mu"] / program.prior_sd) ** 2).sum() + ((data["y"] - v["mu"]) ** 2).sum())
    )


class Sampler(Inference):
    """Independent draws from the program's posterior, spoilt as `infer_args` asks."""

    def compile(self, data):
        print("compiling")
        self.bind(data)

    def bind(self, data):
        precision = len(data["y"]) + getattr(self.program, "prior_sd", 1) ** -2
        self.mean, self.sd = data["y"].sum(axis=0) / precision, precision**-0.5

    def infer(self, seed, clock):
        args = self.settings.infer_args
        mean, sd = (0, 1) if args.get("prior") else (self.mean, self.sd * args.get("spread", 1))
        z = np.random.default_rng(seed).normal(size=(self.settings.num_draws, len(self.mean)))
        mu = mean + sd * z
        log_ratio = 0.5 * (z**2 - ((mu - self.mean) / self.sd) ** 2).sum(axis=1)
        if args.get("nan"):
            mu[-1] = np.nan
        return Draws(
            {"mu": mu}, divergences=args.get("divergences"), stats={"log_ratio": log_ratio}
        )
