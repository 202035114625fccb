"""Finds the best method for a user's programs: a probe, a reference, two heats and a final."""

import logging
import math
from collections.abc import Sequence
from functools import partial

from pplbench.execution.executor import Executor
from pplbench.execution.tools import locate
from pplbench.plan.budget import at_length
from pplbench.plan.field import Entrant
from pplbench.plan.lengths import TRIALS, lengths
from pplbench.plan.plan import Plan
from pplbench.plan.recipes import recipe_for
from pplbench.records.race import Answer, Race
from pplbench.records.result import Attempt
from pplbench.report.progress import Detail
from pplbench.report.sentences.race import Telling
from pplbench.report.study import SavedFit, saved_fits
from pplbench.scoring.standings import results_in
from pplbench.stats.race import contenders, decide
from pplbench.store.folder import RunFolder
from pplbench.workflows.publishing import publish
from pplbench.workflows.race.course import Course, Keys
from pplbench.workflows.race.lineup import Lineup
from pplbench.workflows.race.reference import make_reference
from pplbench.workflows.run import logged

logger = logging.getLogger(__name__)

# Shares of the time that is left when each step begins
_PROBE, _REFERENCE, _FIRST_HEAT, _SECOND_HEAT, _FINAL = 0.2, 0.35, 0.5, 0.35, 0.9
_SEMIFINALISTS, _FINALISTS = 6, 3
_LEAST_HEAT_S = 15
_FOR_STARTS = 0.6  # Of a heat, at most
_FEWEST_REPEATS, _MOST_REPEATS = 3, 6  # Two would give a wider interval than one.
_ESS_WANTED, _ESS_SAFE = 4000, 2000
_LATEST = 1.1  # Of the whole time, for the final's end


def race(
    lineup: Lineup, minutes: float, store: RunFolder, executor: Executor, progress: Detail
) -> Race:
    with store.claimed():
        course = Course(lineup, minutes, store, executor, progress)
        probes = _probe(course)
        seconds = _REFERENCE * course.left_s
        reference = course.once("reference", partial(make_reference, course, probes, seconds))
        why_unjudged = reference if isinstance(reference, str) else ""
        course.reference = {} if why_unjudged else {"reference": reference}
        plan = _final(course, _second_heat(course, _first_heat(course)))
        final = saved_fits(results_in(store), store)
        course.conclude(_answer(course, plan, final, why_unjudged))
        with logged(plan, store, progress):
            publish(plan, store, results_in(store))
    return course.record


def _probe(course: Course) -> list[SavedFit]:
    seconds = _PROBE * course.left_s
    course.allow(seconds, seconds / 2.5, to_start=0.8)
    keys = {"trials": 1, "iterations": 500, "num_warmup": 300}
    return course.screen("probe", course.lineup.probes(), keys)


def _first_heat(course: Course) -> list[SavedFit]:
    entrants, seconds = _field(course), _FIRST_HEAT * course.left_s

    def size() -> Keys:
        fastest = sorted(course.speeds.values(), key=lambda speed: speed.seconds(500, 500))[:1]
        # Half of the time goes on starting and scoring, and many will be slower than that one.
        warmup, _ = lengths(fastest * len(entrants), seconds / 4, 0)
        return {"iterations": 2 * warmup, "num_warmup": warmup}

    keys = course.once("heat-1 size", size)
    course.allow(0.85 * seconds, max(4 / len(entrants), 0.3) * seconds, to_start=0.6)
    return course.screen("heat-1", entrants, {**keys, **_taking_turns(course)})


def _second_heat(course: Course, heat: Sequence[SavedFit]) -> list[Entrant]:
    """Returns the finalists."""
    seconds = course.once("heat-2 seconds", lambda: _SECOND_HEAT * course.left_s)
    room = int(_FOR_STARTS * seconds / max(course.start_s, 0.1))
    # Divergences may only now have shown the need for smaller steps.
    untried = [e for e in _field(course) if e.label not in course.entrants][:_FINALISTS]
    untried = untried[: max(room - _FINALISTS, 0)]
    best = contenders(heat, course.screening, min(_SEMIFINALISTS, room - len(untried)))
    picked = [course.entrants[label] for label in best] + untried
    if untried or (len(picked) > _FINALISTS and seconds > _LEAST_HEAT_S):
        keys, budgets = course.once("heat-2 size", partial(_size, course, picked, seconds))
        course.allow(0.9 * seconds, seconds / 2, to_start=0.9)
        again = course.screen("heat-2", picked, {**keys, **_taking_turns(course)}, budgets)
        heat = again if contenders(again, course.screening, _FINALISTS) else heat
    return [course.entrants[k] for k in contenders(heat, course.screening, _FINALISTS)]


def _final(course: Course, picked: Sequence[Entrant]) -> Plan:
    """In the race's own folder, and repeated for as long as the time lasts."""
    entrants = list({e.label: e for e in [*course.lineup.defaults, *picked]}.values())
    overtime = min(course.seconds / 4, _LATEST * course.seconds - course.paced.elapsed_s)
    seconds = course.once("final seconds", lambda: max(_FINAL * course.left_s, overtime))
    keys, budgets = course.once("final size", partial(_size, course, entrants, seconds))

    def plan(repeats: int) -> Plan:
        more = {"repeats": repeats, "interleave": True}
        return course.plan("final", entrants, {**keys, **more}, budgets)

    def finished(repeats: int) -> int:
        """How many of these repeats the clock left whole."""
        course.run_final(plan(repeats))
        cut = (fit.repeat for fit in results_in(course.store) if fit.status == "timeout")
        return min(cut, default=repeats)

    def affordable() -> int:
        course.announce("Final", len(entrants))
        course.allow(seconds, 0.7 * seconds)
        started = course.paced.elapsed_s
        count = finished(1) and int(seconds / (course.paced.elapsed_s - started) / 1.1)
        return min(count, _MOST_REPEATS) if count >= _FEWEST_REPEATS else 1

    def repeat(repeats: int) -> int:
        course.announce(f"Final, {repeats - 1} more times")
        course.allow(course.left_s)
        if (whole := finished(repeats)) < repeats:  # A cut repeat must cost no entry its rank.
            finished(whole := whole if whole >= _FEWEST_REPEATS else 1)
        return whole

    if (repeats := course.once("final", affordable)) > 1:
        repeats = course.once("repeats", partial(repeat, repeats))
    return plan(repeats)


def _answer(course: Course, plan: Plan, final: Sequence[SavedFit], why_unjudged: str) -> Answer:
    decision = decide(final, course.lineup.defaults[0].label, course.screening)
    code = _code(plan, [fit for fit in final if fit.label == decision.winner])
    sentences = Telling(decision, final, course.screening, why_unjudged).paragraphs()
    sentences += [*course.lineup.barred, *course.lineup.unchecked]
    if decision.winner and not code:
        sentences.append(f"There is no script for {decision.winner}. spec.json has its settings.")
    return Answer(
        winner=decision.winner,
        tied=[label for label, _ in decision.first[1:]],
        default=decision.default,
        margin=decision.margin,
        sentences=sentences,
        code=code,
        results=course.store.results_digest(),
    )


def _code(plan: Plan, won: Sequence[SavedFit]) -> str | None:
    if not (longest := max(won, key=lambda fit: fit.num_draws, default=None)):
        return None
    fit = at_length(plan.fits([longest.label])[0], Attempt(longest.num_warmup, longest.num_draws))
    variables = plan.data(fit.case).variables
    try:
        return recipe_for(fit, longest.backend, plan.folder, variables, plan.catalogue, locate)
    except Exception as error:  # It is a plugin's code, and must not cost the answer.
        logger.warning("The script for %s could not be written: %r", longest.label, error)
        return None


def _field(course: Course) -> list[Entrant]:
    """Without a reference, an inexact method could neither win nor be shown to be wrong."""
    return [e for e in course.lineup.entrants(course.fits) if e.exact or course.reference]


def _taking_turns(course: Course) -> Keys:
    """Fits that do so share one slot, which would leave any others idle."""
    return {"interleave": len(course.paced.slots()) == 1}


def _size(course: Course, entrants: Sequence[Entrant], seconds: float) -> tuple[Keys, Keys]:
    """The lengths, and budgets. One widens a fit's intervals, so only those in need get one."""
    known = [(e, course.speeds[e.label]) for e in entrants if e.label in course.speeds]
    chains = [speed for _, speed in known if speed.num_warmup]
    unspent = 0.85 * seconds - len(entrants) * course.start_s
    warmup, draws = lengths(chains, max(min(0.55 * seconds, unspent), seconds / 10), _ESS_WANTED)
    safe = [
        entrant
        for entrant, speed in known
        if entrant.exact
        and TRIALS * draws * speed.ess_per_draw > _ESS_SAFE
        and not (course.reference and course.screening.divergences(entrant.label))
    ]
    needy = [entrant.label for entrant in entrants if entrant not in safe]
    budget = math.ceil(seconds / 2 / max(len(needy), 2))
    return {"iterations": warmup + draws, "num_warmup": warmup}, dict.fromkeys(needy, budget)
