"""What PyMC and NumPyro must both do, checked in this process so that each is imported once.

Their test modules subclass these classes, and supply the fixtures `ppl` (a `Harness`), `programs`
and `compilations` (a list that grows with each one).
"""

import os
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy import stats

import pplbench
from pplbench.execution.cache import cache_folder
from pplbench.registry.discovery import discover
from pplbench.worker import Settings, Unavailable
from pplbench.worker.clock import Stopwatch
from pplbench.worker.draws import materialise
from pplbench.worker.own_sampler import OwnSampler

CONTINUOUS_MODELS = [
    "logistic_regression",
    "robust_regression",
    "n_schools",
    "crowd_sourced_annotation",
]


class Harness:
    """Calls a registered PPL as the worker does."""

    def __init__(self, name):
        self.catalogue = discover()
        self.record = self.catalogue.ppl(name, "name")
        with mock.patch.dict(os.environ):
            resolve_name(self.record.configure)(self.settings())
            resolve_name(self.record.density)  # The PPL reads its settings on import.

    def settings(self, num_warmup=0, num_draws=1, infer_args=None, **others):
        cache = cache_folder("compiled", self.record.name)
        cache.mkdir(parents=True, exist_ok=True)
        fixed = {"compile_args": {}, "shapes": {}, "threads": 1, "dtype": "float64"}
        fixed |= {"device": "cpu", "backend": None, "tools": {}, "cache": cache, "scratch": Path()}
        return Settings(num_warmup, num_draws, infer_args or {}, **fixed | others)

    def compile(self, name, program, data, num_warmup=300, num_draws=1500, **infer_args):
        compile_args = infer_args.pop("compile_args", {})
        (method,) = (method for method in self.record.methods if method.name == name)
        defaults = {k: v["default"] for k, v in method.infer_args.items() if "default" in v}
        num_warmup *= method.kind == "chains"
        settings = self.settings(
            num_warmup, num_draws, defaults | infer_args, compile_args=compile_args
        )
        inference = resolve_name(method.code)(program, settings)
        inference.compile(data)
        return inference

    def program(self, model, method="nuts"):
        return resolve_name(self.catalogue.program(model, self.record.name, method).code)

    def density(self, program, data):
        density = resolve_name(self.record.density)(program, data, self.settings())
        to_parameters = getattr(program, "parameters", lambda values, data: (values, 0))

        def log_density(values):
            parameters, log_jacobian = to_parameters(values, data)
            return density(parameters) + log_jacobian

        return log_density


def trial(inference, data, seed):
    with Stopwatch() as clock:
        result = materialise(
            inference.infer(seed, clock), inference.program, data, inference.settings
        )
    return result | {"ticks": [done for done, _ in clock.ticks]}


@dataclass
class Gaussian:
    """w ~ N(0, I), y ~ N(X w, 1), and apart from them log scale ~ N(0.5, 0.3).

    The programs also record `total`, the sum of w.
    """

    seed: int

    def __post_init__(self):
        rng = np.random.default_rng(self.seed)
        x = rng.normal(size=(12, 2)) @ [[1, 0.7], [0, 0.7]]
        y = x @ rng.normal(0, 2, 2) + rng.normal(size=12)
        self.data = {"X": x, "y": y, "prior_sd": 1.0}
        self.precision = np.diag([1, 1, 0.3**-2])
        self.precision[:2, :2] += x.T @ x
        self.covariance = np.linalg.inv(self.precision)
        self.mean = np.append(self.covariance[:2, :2] @ x.T @ y, 0.5)
        self.sd = np.sqrt(self.covariance.diagonal())
        self.log_evidence = stats.multivariate_normal(cov=np.eye(12) + x @ x.T).logpdf(y)

    @staticmethod
    def unconstrained(values):
        return np.column_stack([values["w"], np.log(values["scale"])])

    def log_density(self, points):
        posterior = stats.multivariate_normal(self.mean, self.covariance)
        return self.log_evidence + posterior.logpdf(points)

    def holds(self, values):
        z = (self.unconstrained(values) - self.mean) / self.sd
        return has_mean(z[None], 0) and has_mean(z[None] ** 2, 1)


def has_mean(draws, expected, slack=0):
    """Whether draws over (chain, draw, element) are within 4.5 Monte Carlo errors of it."""
    draws = np.asarray(draws, float)
    error = array_stats.mcse(draws, chain_axis=0, draw_axis=1, method="mean")
    return bool((abs(draws.mean((0, 1)) - expected) <= 4.5 * error + slack).all())


def example(name, seed=1, **args):
    model = pplbench.get_model(name, **{**discover().model(name).example, **args})
    problem = model.generate(seed)
    return model, problem, model.inputs(problem.train)


@pytest.fixture(scope="class")
def fitted(ppl, programs, compilations, method):
    """Three trials on one data set, the first seed twice, and then one on another."""
    first, second = Gaussian(1), Gaussian(2)
    inference = ppl.compile(method, programs.Gaussian, first.data)
    assert compilations, "the counter must be able to see a compilation"
    compilations.clear()
    trials = [trial(inference, first.data, seed) for seed in (1, 2, 1)]
    inference.bind(second.data)
    return trials, trial(inference, second.data, 1), list(compilations)


class EveryMethod:
    """Subclasses add a class-scoped fixture, `method`."""

    def test_neither_trials_nor_new_data_compile(self, fitted):
        assert fitted[2] == []

    def test_a_trial_depends_on_its_seed_alone(self, fitted):
        first, other, again = (result["values"]["w"] for result in fitted[0])
        np.testing.assert_array_equal(first, again)
        assert not np.allclose(first, other)

    def test_deterministic_variables_are_recorded(self, fitted):
        values = fitted[0][0]["values"]
        np.testing.assert_allclose(values["total"], values["w"].sum(axis=1), atol=1e-12)


class EveryChain(EveryMethod):
    def test_draws_match_the_posterior_of_the_bound_data(self, fitted):
        (first, *_), rebound, _ = fitted
        assert Gaussian(1).holds(first["values"])
        assert Gaussian(2).holds(rebound["values"])
        assert not Gaussian(1).holds(rebound["values"])

    def test_warm_up_and_progress_are_recorded(self, fitted, method):
        result = fitted[0][0]
        if method != "mclmc":  # Its tuner keeps no draws.
            assert result["warmup"]["w"].shape == (300, 2)
        if method != "nutpie":  # It runs in one call.
            assert result["ticks"] == sorted(set(result["ticks"]))
            assert len(result["ticks"]) >= 10
            assert result["ticks"][-1] == 1800
        if method in ("metropolis", "slice", "de_metropolis_z"):
            assert result["gradients"] is result["divergences"] is None
        else:
            assert result["work"].min() >= 1
            assert result["gradients"] == pytest.approx(result["work"].sum(), abs=1)


class EveryApproximation(EveryMethod):
    def test_draws_match_the_best_gaussian_of_the_family(self, fitted, method):
        for exact, result in ((Gaussian(1), fitted[0][0]), (Gaussian(2), fitted[1])):
            points = exact.unconstrained(result["values"])
            sd = exact.precision.diagonal() ** -0.5 if method == "meanfield" else exact.sd
            np.testing.assert_allclose((points.mean(0) - exact.mean) / exact.sd, 0, atol=0.2)
            # Pathfinder's covariance comes from a few gradients, and is not optimised.
            np.testing.assert_allclose(
                points.std(0), sd, rtol=0.5 if method == "pathfinder" else 0.12
            )

    def test_log_ratio_is_log_p_less_the_density_of_the_draws(self, fitted):
        exact, result = Gaussian(1), fitted[0][0]
        points = exact.unconstrained(result["values"])
        log_q = exact.log_density(points) - result["stats"]["log_ratio"]
        fit = stats.multivariate_normal(points.mean(0), np.cov(points.T))
        # Nine moments fitted to 1,500 draws miss log q by about sqrt(9 / 1500).
        assert np.std(log_q - fit.logpdf(points)) < 0.15
        assert np.mean(log_q - fit.logpdf(points)) == pytest.approx(0, abs=0.02)


def random_values(variables, rng):
    def draw(variable):
        if variable.support == "binary":
            return np.where(variable.free, rng.integers(2, size=variable.shape), 1)
        real = rng.normal(size=variable.shape)
        if variable.support == "simplex":
            return np.exp(real) / np.exp(real).sum(-1, keepdims=True)
        return np.exp(real) if variable.support == "positive" else real

    return {name: np.asarray(draw(variable)) for name, variable in variables.items()}


class Programs:
    @pytest.mark.parametrize(
        ("name", "args", "changed"),
        [
            ("logistic_regression", {"rho": 3, "beta_loc": 0.5}, {"beta_scale": 2}),
            ("robust_regression", {"beta_loc": 0.5}, {"sigma_mean": 1}),
            ("n_schools", {"num_types": 4, "scale_type": 0.7}, {"scale_district": 2}),
            ("crowd_sourced_annotation", {"num_categories": 3}, {"concentration": 10}),
            ("noisy_or_topic", {"n": 6, "num_words": 60}, None),
        ],
    )
    def test_density_is_the_models(self, ppl, name, args, changed):
        model, problem, data = example(name, **args)
        density = ppl.density(ppl.program(name, "gibbs"), data)
        rng = np.random.default_rng(0)
        points = [random_values(model.variables(problem.train), rng) for _ in range(8)]
        ours = np.array([density(point) for point in points])

        def gap(model, problem):
            return np.ptp(ours - [model.log_joint(point, problem.train) for point in points])

        assert gap(model, problem) < 1e-6
        other, other_problem, _ = example(name, 2, **args | (changed or {}))
        assert gap(other, problem if changed else other_problem) > 0.1

    def test_noisy_or_agrees_with_enumeration(self, ppl):
        model, problem, data = example("noisy_or_topic")
        inference = ppl.compile("gibbs", ppl.program("noisy_or_topic", "gibbs"), data, 50, 1500)
        results = [trial(inference, data, seed) for seed in (1, 2, 1)]
        first, second, again = (result["values"]["active"] for result in results)
        exact = model.reference(problem).mean["active"].to_numpy()
        np.testing.assert_array_equal(first, again)
        assert first[:, 0].all()
        assert has_mean([first[:, 1:], second[:, 1:]], exact[1:], slack=0.002)
        assert not has_mean([first[:, 1:], second[:, 1:]], exact[:0:-1], slack=0.002)
        assert results[0]["gradients"] is None

    def test_noisy_or_holds_no_more_than_its_edges(self, ppl):
        *_, data = example("noisy_or_topic", num_topics=100, num_words=3000, avg_fanout=3)
        edges = data["topic_weight"].size + data["word_weight"].size
        prepared = ppl.program("noisy_or_topic", "gibbs").prepare(data)
        assert max(array.size for array in prepared.values()) <= 100 + edges < 600

    def test_gibbs_moves_continuous_variables_too(self, ppl, programs):
        data = {"y": np.array([1.8])}
        result = trial(ppl.compile("gibbs", programs.Mixed, data, 200, 2000), data, 1)
        odds = 0.3 / 0.7 * np.exp((1.8**2 - 0.2**2) / 4)
        on = odds / (1 + odds)
        draws = np.column_stack([result["values"]["z"], result["values"]["m"]])[None]
        assert has_mean(draws, [on, on + 0.9])
        assert not has_mean(draws, [0.3, 0.3 + 0.9])
        assert result["gradients"] > 2 * 2200

    @pytest.mark.parametrize("method", ["nuts", "meanfield"])
    def test_gradient_methods_refuse_a_discrete_variable(self, ppl, programs, method):
        with pytest.raises(Unavailable, match=r"'z'.*gibbs"):
            ppl.compile(method, programs.Mixed, {"y": np.array([1.8])})

    def test_gibbs_refuses_a_continuous_program(self, ppl, programs):
        with pytest.raises(Unavailable, match="Use nuts"):
            ppl.compile("gibbs", programs.Gaussian, Gaussian(1).data)

    def test_a_misspelt_initial_value_is_named(self, ppl, programs):
        class Misspelt(programs.Gaussian):
            def initial(data, rng):
                return {"skale": 1.0}

        with pytest.raises(ValueError, match=r"\['skale'\].*\['scale', 'w'\]"):
            ppl.compile("nuts", Misspelt, Gaussian(1).data)

    def test_data_of_no_probability_stop_the_fit(self, ppl, programs):
        data = Gaussian(1).data | {"y": np.full(12, np.inf)}
        with pytest.raises(ValueError, match="no starting point"):
            trial(ppl.compile("nuts", programs.Gaussian, data), data, 1)

    @pytest.mark.parametrize("method", ["meanfield", "fullrank"])
    def test_default_vi_converges_on_german_credit(self, ppl, shared, method):
        model = pplbench.get_model("logistic_regression", alpha_scale=1, beta_scale=1, train_frac=1)
        table = shared / "data/tables/german_credit.csv"
        source = {"path": str(table), "target": "bad_credit", "standardize": True}
        data = model.inputs(model.load(source, 0).train)
        inference = ppl.compile(method, ppl.program("logistic_regression"), data, num_draws=4000)
        values = trial(inference, data, 1)["values"]
        draws = np.column_stack([values["beta"], values["alpha"]])
        reference = pd.read_csv(table.with_suffix(".posterior.csv"))
        mean, sd = reference["mean"].to_numpy(), reference["sd"].to_numpy()
        np.testing.assert_allclose((draws.mean(0) - mean) / sd, 0, atol=0.15)
        if method == "meanfield":  # Its optimum has the conditional sds, here from the curvature.
            x = np.column_stack([data["X"], np.ones(data["n"])])
            sd = (1 + (x**2).T @ stats.logistic.pdf(x @ mean)) ** -0.5
        np.testing.assert_allclose(draws.std(0), sd, rtol=0.12)


class Radius:
    """Subclasses give `STILL`, the settings under which NUTS stays at its start, and `authored`.

    That is a user's program with a normal `x`, whose density is finite only above 16.
    """

    STILL: dict

    def starts(self, ppl, program, data, radius):
        inference = ppl.compile("nuts", program, data, 0, 1, init_radius=radius, **self.STILL)
        draws = [trial(inference, data, seed)["values"] for seed in (*range(30), 0)]
        values = {name: np.concatenate([each[name] for each in draws]) for name in draws[0]}
        assert all(np.array_equal(array[0], array[-1]) for array in values.values())
        return values

    def test_starts_fill_the_radius(self, ppl, programs):
        values = self.starts(ppl, programs.Gaussian, Gaussian(1).data, 6)
        points = Gaussian.unconstrained(values)
        assert abs(points).max() < 6.6  # PyMC centres log scale at 0.545.
        assert (points.min(0) < -3).all()
        assert (points.max(0) > 3).all()

    def test_the_programs_initial_values_stay(self, ppl, programs):
        values = self.starts(ppl, programs.Started, Gaussian(1).data, 6)
        assert (abs(values["scale"] - 1500) < 501).all()
        assert 4 < abs(values["w"]).max() < 6.01

    def test_a_users_program_is_retried_until_its_density_is_finite(self, ppl, authored):
        x = self.starts(ppl, resolve_name(ppl.record.language.read)(authored), {}, 32)["x"]
        assert 16 < x.min() < 22 < 26 < x.max() < 32.01


class Targets:
    @pytest.fixture(scope="class")
    @classmethod
    def target(cls, ppl, programs):
        settings = ppl.settings(num_draws=5)
        return resolve_name(ppl.record.target)(programs.Started, Gaussian(1).data, settings)

    def test_density_and_gradient_follow_the_data_without_compiling(self, target, compilations):
        compilations.clear()
        points = np.random.default_rng(0).normal(size=(5, 3))
        # A PPL orders its coordinates as it likes: row i is where its i-th lies among ours.
        layout = Gaussian.unconstrained(target.constrain(np.eye(5, 3)))[:3]
        for exact in (Gaussian(2), Gaussian(1)):
            target.bind(exact.data)
            ordered = exact.unconstrained(target.constrain(points))
            for x, z in zip(points, ordered, strict=True):
                value, gradient = target.log_density_and_gradient(x)
                assert value == pytest.approx(exact.log_density(z))
                assert target.log_density(list(x)) == pytest.approx(value)
                expected = layout @ exact.precision @ (exact.mean - z)
                np.testing.assert_allclose(gradient, expected, rtol=1e-6)
        assert compilations == []

    def test_the_logistic_gradient_survives_huge_logits(self, ppl):
        model, problem, data = example("logistic_regression")
        program = ppl.program("logistic_regression")
        target = resolve_name(ppl.record.target)(program, data, ppl.settings())
        x, rows = np.linspace(-900, 900, 6), np.column_stack([np.ones(data["n"]), data["X"]])
        value, gradient = target.log_density_and_gradient(x)
        assert value == pytest.approx(
            model.log_joint({"alpha": x[0], "beta": x[1:]}, problem.train), abs=6
        )
        np.testing.assert_allclose(gradient, (data["Y"] - stats.logistic.cdf(rows @ x)) @ rows - x)

    def test_a_gradient_is_the_callers_to_keep(self, target):
        _, first = target.log_density_and_gradient(np.zeros(3))
        first += 1
        kept = first.copy()
        target.log_density_and_gradient(np.ones(3))
        np.testing.assert_array_equal(first, kept)

    @pytest.mark.parametrize("shape", [(2,), (4,), (1, 3)])
    def test_a_point_of_the_wrong_shape_is_refused(self, target, shape):
        for function in (target.log_density, target.log_density_and_gradient):
            with pytest.raises(ValueError, match=r"not \(3,\)"):
                function(np.zeros(shape))

    def test_unconstrain_sets_only_what_is_given(self, target):
        moved = target.unconstrain({"scale": 7.0}, np.full(3, 0.25))
        ordered = Gaussian.unconstrained(target.constrain(np.tile(moved, (5, 1))))
        np.testing.assert_allclose(ordered[0], [0.25, 0.25, np.log(7)])

    def test_changed_constants_and_shapes_are_not_ignored(self, ppl, programs):
        exact = Gaussian(1)
        target = resolve_name(ppl.record.target)(programs.Gaussian, exact.data, ppl.settings())
        origin, y = np.zeros(3), exact.data["y"]
        before = target.log_density(origin)
        target.bind(exact.data | {"prior_sd": 3.0})
        assert target.log_density(origin) == pytest.approx(before - 2 * np.log(3))
        target.bind(exact.data | {"X": exact.data["X"][1:], "y": y[1:]})
        assert target.log_density(origin) == pytest.approx(before - stats.norm.logpdf(y[0]))

    def test_own_sampler_starts_at_the_programs_initial_values(self, ppl, programs, compilations):
        def stay(target, *, num_warmup, num_draws, seed):
            target.log_density_and_gradient(target.initial_point)
            return np.tile(target.initial_point, (num_draws, 1))

        settings, data = ppl.settings(num_draws=5), Gaussian(1).data
        sampler = OwnSampler(programs.Started, settings, resolve_name(ppl.record.target), stay)
        sampler.compile(data)
        compilations.clear()
        result = trial(sampler, data, 1)
        assert 1e3 < result["values"]["scale"][0] < 2e3
        assert (result["gradients"], compilations) == (1, [])
