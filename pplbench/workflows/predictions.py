"""Has a fit's own program work out its log likelihoods, where the model is nothing but programs."""

import numpy as np
import xarray as xr

from pplbench.execution.executor import Executor
from pplbench.plan.cases import CaseData, Fit
from pplbench.records.models import labelled
from pplbench.records.request import Outcome, Request, Watcher
from pplbench.records.result import LeaveOneOut
from pplbench.records.scores import Predictions
from pplbench.scoring.evidence import predictions_key
from pplbench.scoring.predictive import thinned
from pplbench.stats.importance import FEWEST_DRAWS, leave_one_out, resampled
from pplbench.store.fit_folder import FitFolder
from pplbench.worker.api import Unavailable, Values
from pplbench.workflows.asking import Unanswered, ask


def lacks_predictions(fit: Fit, data: CaseData, folder: FitFolder) -> bool:
    key = predictions_key(fit, data)
    return key is not None and key != (folder.outline("predictions") or {}).get("key")


def predict(
    fit: Fit,
    data: CaseData,
    folder: FitFolder,
    request: Request,
    executor: Executor,
    watch: Watcher,
) -> Outcome:
    """For a fit that has all its trials. `request` is one for questions."""
    entry, surveyed = fit.entry, data.surveyed(fit.entry)
    assert surveyed
    trials = list(folder.own_trials(entry.trials))
    chains = {
        name: np.concatenate([trial.by_chain(trial.values)[name] for trial in trials])
        for name in surveyed.log_lik_needs
    }
    test = None if surveyed.why_no_lpd else data.test_data_of(entry)
    try:
        draws = resampled(labelled(chains, {}), trials)
        few = thinned(draws)
        question = {
            "about": "likelihoods",
            "names": surveyed.log_lik,
            "thinned": _arrays(few) if few.sizes["draw"] >= FEWEST_DRAWS else None,
            "draws": test and _arrays(draws),
            "test": test,
        }
        found = ask(request, data.data_of(entry), question, executor, watch).answer
    except (Unanswered, Unavailable, ValueError) as error:
        return Outcome("failed", str(error))
    with np.errstate(all="ignore"):
        loo = LeaveOneOut() if found["train"] is None else leave_one_out(found["train"])
    key = str(predictions_key(fit, data))
    folder.write("predictions", Predictions(key, loo, found["test"] or []))
    return Outcome("ok")


def _arrays(draws: xr.Dataset) -> Values:
    return {str(name): array.to_numpy() for name, array in draws.items()}
