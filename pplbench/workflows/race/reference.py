"""Makes a race's reference, if its time allows."""

from collections.abc import Sequence

from pplbench.execution.pace import REMEDY, Timetable
from pplbench.plan.lengths import reference_draws
from pplbench.plan.references import ReferenceQuality
from pplbench.records.result import Result
from pplbench.workflows.long_run import LongRun
from pplbench.workflows.race.course import Course, Keys
from pplbench.workflows.run import logged
from pplbench.workflows.side_runs import Refused, SideRuns
from pplbench.workflows.territory import Territory

_TOO_LONG = "A long run would not fit in the time: more --minutes may give one."
_FOR_SCOUTS = 0.2


def make_reference(course: Course, probes: Sequence[Result], seconds: float) -> Keys | str:
    """The spec's `reference`, which is then in the cache, or why there is none."""

    def cost(fit: Result) -> tuple[bool, float]:
        speed = course.speeds[fit.label]
        return bool(fit.divergences), speed.draw_s / speed.ess_per_draw

    able = (fit for fit in probes if fit.status == "ok" and fit.same_model.status == "same")
    if not (best := min(able, key=cost, default=None)):
        return _TOO_LONG
    if not (draws := reference_draws(course.speeds[best.label], (1 - _FOR_SCOUTS) * seconds)):
        return _TOO_LONG
    maker, quality = course.entrants[best.label], ReferenceQuality()
    given = {"name": maker.ppl, "backend": maker.method.backend, "infer_args": maker.infer_args}
    options = {k: v for k, v in (given | {"draws": draws * (draws < quality.draws)}).items() if v}
    plan = course.plan("reference", [], {"reference": {"auto": options}})
    course.announce("Reference")
    with logged(plan, course.store, course.progress) as log:
        [case] = plan.cases
        runs = SideRuns(case, plan.data(case), plan.catalogue, course.paced, log)
        course.allow(seconds)
        try:
            territory = Territory(runs, LongRun(runs, quality).reference(options)[1])
        except Refused as error:
            if REMEDY not in str(error):
                return str(error)
            return str(error.__cause__ or _TOO_LONG)
        course.paced.timetable = Timetable(cut_off=course.paced.elapsed_s + _FOR_SCOUTS * seconds)
        territory.scout()
        return next(iter(territory.faults), {"auto": options})
