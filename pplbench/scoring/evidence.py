"""All that is known of a finished fit. Each part is worked out once, when a metric asks for it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr

from pplbench.plan.cases import CaseData, Fit
from pplbench.records.models import Findings, labelled
from pplbench.records.result import Attempt, Shape
from pplbench.records.scores import Predictions
from pplbench.scoring.cost import iteration_gradients, iteration_times, paid_in_gradients
from pplbench.scoring.predictive import score
from pplbench.stats.accuracy import Errors, measure
from pplbench.stats.diagnostics import Diagnostics, diagnose
from pplbench.stats.importance import resampled
from pplbench.stats.predictive import Score, over_chains
from pplbench.stats.reference import Reference
from pplbench.stats.shape import examine
from pplbench.stats.stopping import share_of_look
from pplbench.stats.support import all_finite
from pplbench.store.fit_folder import FitFolder
from pplbench.worker.files import digest
from pplbench.worker.protocol import Trial


@dataclass(frozen=True)
class Evidence:
    fit: Fit
    data: CaseData
    folder: FitFolder
    reference: Reference | None
    earlier: Sequence[Attempt] = ()
    """Under a budget, its shorter attempts."""

    @cached_property
    def trials(self) -> list[Trial]:
        """Without their draws."""
        saved = self.folder.trials(self.fit.entry.trials)
        return [replace(trial, values={}, warmup=None) for trial in saved]

    @cached_property
    def returned(self) -> xr.Dataset:
        """The draws after warm-up, over (chain, draw), as the method gave them."""
        return self.folder.draws(self.fit.entry.trials)

    @cached_property
    def unweighted(self) -> xr.Dataset:
        return resampled(self.returned, self.trials)

    @property
    def weighted(self) -> bool:
        return any("log_weight" in trial.stats for trial in self.trials)

    @cached_property
    def draws_finite(self) -> bool:
        """If not, the model never sees them, except to score them."""
        return all_finite(self.unweighted, self.data.variables)

    @cached_property
    def draws(self) -> xr.Dataset:
        """The draws to judge: resampled by any weights, and relabelled by the model."""
        return self.data.relabelled(self.unweighted) if self.draws_finite else self.unweighted

    @cached_property
    def identified(self) -> xr.Dataset | None:
        """The quantities that the model puts in place of unidentified variables."""
        model, problem = self.data.model, self.data.problem
        return model.identified(self.draws, problem) if self.draws_finite else None

    @cached_property
    def findings(self) -> Findings:
        if not self.draws_finite:
            return Findings()
        extras = [trial.extras for trial in self.trials]
        return self.data.model.evaluate(self.draws, self.data.problem, extras)

    @cached_property
    def diagnostics(self) -> Diagnostics:
        if self.identified is None:
            return diagnose(self.draws, self.data.variables, self.fit.entry.kind, self._ensemble)
        return diagnose(self.identified, {}, self.fit.entry.kind, self._ensemble)

    @cached_property
    def test_score(self) -> tuple[Score, list[float]] | None:
        """Of all chains together, and each chain's lpd. None without test data."""
        if not self.data.problem.has_test:
            return None
        chains = (self.draws.isel(chain=i, drop=True) for i in range(self.draws.sizes["chain"]))
        scores: Iterable[Score] = map(self._on_test, chains)
        if self.data.defined:
            if not (self.predictions and self.predictions.chains):
                return None
            scores = [Score(**chain) for chain in self.predictions.chains]
        # Pooling separate optimisations would score an ensemble, which no trial delivered.
        with np.errstate(all="ignore"), suppress(NotImplementedError):
            return over_chains(scores, pooled=self.fit.entry.kind != "point")
        return None

    @cached_property
    def predictions(self) -> Predictions | None:
        """Those of its own program, if the model is nothing but programs."""
        saved = self.folder.predictions() if self.data.defined else None
        return saved if saved and saved.key == predictions_key(self.fit, self.data) else None

    @cached_property
    def finite(self) -> bool:
        """Whether the draws and their likelihoods all are. A likelihood of 0 passes."""
        scored = self.test_score
        return self.draws_finite and (not scored or bool((scored[0].log_likelihood < np.inf).all()))

    @property
    def is_posterior(self) -> bool:
        """Whether the draws can be judged as a sample of one."""
        return self.finite and self.fit.entry.kind != "point"

    @cached_property
    def times(self) -> tuple[np.ndarray, bool]:
        """When each iteration was ready, over (trial, iteration), and whether all were measured."""
        entry = self.fit.entry
        iterations = entry.num_warmup + entry.num_draws
        timings = [iteration_times(trial, iterations, entry.kind) for trial in self.trials]
        return np.array([times for times, _ in timings]), all(known for _, known in timings)

    @cached_property
    def cost(self) -> np.ndarray:
        """The seconds that all trials had spent at each draw after warm-up."""
        return self.times[0][:, self.fit.entry.num_warmup :].sum(axis=0)

    @cached_property
    def gradients(self) -> tuple[np.ndarray, bool] | None:
        """Those of all trials at each iteration, and whether all were measured."""
        if not paid_in_gradients(self.trials):
            return None
        entry = self.fit.entry
        iterations = entry.num_warmup + entry.num_draws
        counts = [iteration_gradients(trial, iterations, entry.kind) for trial in self.trials]
        return np.sum([done for done, _ in counts], axis=0), all(known for _, known in counts)

    @cached_property
    def errors(self) -> Errors | None:
        """Against the reference, if there is one that covers any scalar."""
        if not (self.reference and self.is_posterior):
            return None
        draws = (
            self.draws if self.identified is None else self.draws.assign(self.identified.data_vars)
        )
        chains, variables = self.fit.entry.kind == "chains", self.data.variables
        return measure(draws, self.reference, variables, chains, self._share, self._ensemble)

    @cached_property
    def shape(self) -> Shape:
        if not self.is_posterior:
            return Shape()
        events = self.data.model.known_events(self.draws, self.data.problem)
        threshold, ess = self.fit.case.spec["accuracy_threshold"], self.diagnostics.least_ess
        # Stuck chains have no ESS, and each is worth one draw.
        ess = ess if ess < np.inf and not self.diagnostics.stuck else len(self.trials)
        return examine(events, threshold, ess, self._ensemble, self._share)

    @property
    def _ensemble(self) -> int:
        return self.fit.entry.chains or 1

    @property
    def _share(self) -> float:
        return share_of_look(len(self.earlier) + 1) if self.fit.entry.budget else 1

    def log_likelihood(self) -> np.ndarray:
        """Of the test data, over (chain, iteration). NaN where the PPL keeps no warm-up."""
        entry = self.fit.entry
        result = np.full((self.draws.sizes["chain"], entry.num_warmup + entry.num_draws), np.nan)
        if self.test_score:
            result[:, entry.num_warmup :] = self.test_score[0].log_likelihood
            by_trial = result.reshape(entry.trials, -1, result.shape[1])
            with_warmup = entry.trials if entry.num_warmup and not self.data.defined else 0
            for number, trial in enumerate(self.folder.trials(with_warmup)):
                if warmup := labelled(trial.by_chain(trial.warmup), self.data.variables):
                    by_trial[number, :, : entry.num_warmup] = self._on_test(warmup).log_likelihood
        return result

    def _on_test(self, draws: xr.Dataset) -> Score:
        with np.errstate(all="ignore"):
            return score(self.data.model, draws, self.data.problem.test)


def predictions_key(fit: Fit, data: CaseData) -> str | None:
    """Of what decides a fit's `Predictions`, beside its trials. None if it can have none."""
    found = data.surveyed(fit.entry)
    if not (found and found.log_lik):
        return None
    return digest([found.log_lik, found.why_no_lpd, data.problem_digest, fit.entry.trials])
