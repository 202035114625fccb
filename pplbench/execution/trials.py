"""The one way to run trials.

A folder keeps the trials that it has, so a caller takes turns among fits by asking for a few
`seeds` at a time. For a fit at another length, it makes a request from a longer entry.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pplbench.execution.executor import Executor
from pplbench.records.models import Variable
from pplbench.records.request import Inputs, Outcome, Request, Watcher
from pplbench.store.archives import Archives
from pplbench.store.fit_folder import FitFolder

_VANISHED = "The worker ended without its trials. Look for an exit in the method's code."


def run_trials(
    request: Request,
    inputs: Inputs,
    folder: FitFolder,
    executor: Executor,
    watch: Watcher = lambda progress: None,
) -> Outcome:
    """Run the trials that `folder` lacks, then any density check that it lacks, and any question.

    It is `ok` only if all the request's trials are then there.
    """
    if not work_left(request, inputs, folder):
        return Outcome("ok")
    seeds = {number: request.seeds[number] for number in folder.missing_trials(request.seeds)}
    with TemporaryDirectory(prefix="pplbench-inputs-") as temporary:
        staged = Archives(Path(temporary))
        staged.write("data", inputs.data)
        if inputs.points and not folder.has("density"):
            staged.write("points", inputs.points)
        if inputs.question:
            staged.write("question", inputs.question)
        for number in seeds:
            if (data := inputs.data_before(number)) is not None:
                staged.write(f"data-{number}", data)
        outcome = executor.run(replace(request, seeds=seeds), staged.path, folder.path, watch)
    folder.note_peak(outcome.peak_mb)
    if outcome.status == "ok" and folder.missing_trials(seeds):
        return Outcome("failed", _VANISHED)
    return outcome


def work_left(request: Request, inputs: Inputs, folder: FitFolder) -> bool:
    unchecked = inputs.points and not folder.has("density")
    return bool(inputs.question or unchecked or folder.missing_trials(request.seeds))


@contextmanager
def temporary_folder(
    variables: Mapping[str, Variable], names: Mapping[str, str] | None = None
) -> Iterator[FitFolder]:
    """For trials that belong to no run folder."""
    with TemporaryDirectory(prefix="pplbench-trials-") as temporary:
        folder = FitFolder(Path(temporary, "fit"))
        folder.open_for("", variables, names)
        yield folder
