"""A run's results, ranked."""

from pplbench.records.result import Result
from pplbench.stats.ranks import ranked
from pplbench.store.folder import RunFolder


def results_in(folder: RunFolder) -> list[Result]:
    """Of an unfinished run, those of the fits that have finished."""
    folder.manifest()  # It refuses a folder that is no run's.
    summary = folder.summary()
    return ranked(folder.finished()) if summary is None else summary
