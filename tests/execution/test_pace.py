"""The race's clock, on a made-up time and a made-up executor."""

from types import SimpleNamespace

import pytest

from pplbench.execution import pace
from pplbench.execution.pace import Paced, Timetable
from pplbench.records.request import Outcome
from pplbench.worker.protocol import Progress


@pytest.fixture
def paced(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(pace, "time", SimpleNamespace(monotonic=lambda: now[0]))

    def run(request, inputs, results, watch):
        phases = [Progress("importing")] + [Progress("compiling")] * 100
        for progress in phases + [Progress("sampling", n) for n in range(4) for _ in request.trial]:
            now[0] += 1
            watch(progress)
        return Outcome("ok")

    return Paced(SimpleNamespace(conditions={}, resolve=None, slots=lambda: [()], run=run))


def status(paced, trial_s, watch=lambda progress: None):
    request = SimpleNamespace(seeds=dict.fromkeys(range(4)), trial=range(trial_s), in_turns=False)
    return paced.run(request, None, None, watch).status


def test_the_clock_stands_still_only_while_compiling(paced):
    assert status(paced, 5) == "ok" and (paced.elapsed_s, paced.compiling_s) == (21, 100)
    assert (paced.started, paced.sampling_s) == (1, 20)


@pytest.mark.parametrize("limit", [{"per_fit_s": 40}, {"finish": 80}])
def test_a_slow_fit_is_dropped_in_its_first_trial(paced, limit):
    paced.timetable = Timetable(**limit)
    assert (status(paced, 9), status(paced, 100)) == ("ok", "timeout")
    assert paced.elapsed_s == 37 + 1 + 11


def test_nothing_starts_late_or_outlasts_the_cut_off(paced):
    paced.timetable = Timetable(last_start=10, cut_off=15)
    assert (status(paced, 4), status(paced, 1), paced.elapsed_s) == ("timeout", "timeout", 16)


def test_of_fits_that_take_turns_the_slowest_gives_way(paced):
    paced.timetable, quick = Timetable(finish=90), []

    def lets_another_run(progress):
        if progress.trial == 1 and not quick:
            quick.append(status(paced, 5))

    assert (status(paced, 20, lets_another_run), quick) == ("timeout", ["ok"])
