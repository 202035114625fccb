"""Looks at a case's programs before any sampling: their variables, faults, and sameness."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from pplbench.errors import InputError
from pplbench.execution.executor import Executor
from pplbench.plan.cases import Case, CaseData
from pplbench.plan.entries import Entry
from pplbench.plan.plan import Plan
from pplbench.plan.variables import (
    Described,
    likely_renaming,
    require_variables,
    shared_variables,
    uncompared,
)
from pplbench.records.json_form import from_json
from pplbench.records.models import Variable
from pplbench.records.programs import Survey, Surveyed
from pplbench.records.result import SameModel
from pplbench.registry.catalogue import Catalogue
from pplbench.worker.api import Unavailable
from pplbench.worker.protocol import Description
from pplbench.workflows.asking import Interview, Unanswered
from pplbench.workflows.densities import compare_programs


def survey(plan: Plan, executor: Executor) -> None:
    """Finish the plan. Raises `InputError` for a fault in a program or its data."""
    plan.survey_with(partial(_survey, plan.catalogue, executor))


def _survey(catalogue: Catalogue, executor: Executor, case: Case, data: CaseData) -> Survey:
    interview = Interview(case, data, catalogue, executor)
    described: dict[str, Described] = {}
    unavailable: dict[str, str] = {}
    files: Mapping[str, str] = {}
    compared = not case.defining or len({entry.program_key for entry in case.surveyed}) > 1
    for entry in case.surveyed:  # Of entries with one program, any that can run here will do.
        if entry.program_key not in described:
            try:
                described[entry.program_key], read = _describe(interview, entry, compared)
            except Unavailable as error:
                unavailable.setdefault(entry.program_key, str(error))
            else:
                defines = case.defining and entry.program_key == case.defining.program_key
                files = read if defines else files
    first, variables = None, data.variables
    if case.defining:
        if not (first := described.get(key := case.defining.program_key)):
            why = f"The program that defines the model cannot run here. {unavailable[key]}"
            return Survey({}, dict.fromkeys(described, why) | unavailable, {})
        others = [each for each in described.values() if each is not first]
        variables = shared_variables(data.model, [first, *others])
        _require_log_lik(data.model.log_lik or None, [first, *others])
    for program in described.values():
        require_variables(program, variables, first.title if first else "the model")
    verdicts = compare_programs(interview, first, list(described.values()), variables)
    found = {
        key: _surveyed(program, first, variables, verdicts[key], data)
        for key, program in described.items()
    }
    return Survey(variables, {**unavailable, **found}, files)


def _describe(
    interview: Interview, entry: Entry, compared: bool
) -> tuple[Described, Mapping[str, str]]:
    data, asked = interview.data, interview.data.model.log_lik
    renamed = {new: old for old, new in (entry.own.rename if entry.own else {}).items()}
    question = {
        "about": "program",
        "compared": compared,
        "predictive": data.defined and asked is not False,
        "log_lik": renamed.get(asked, asked) if asked else None,
        "test": data.test_data_of(entry),
    }
    try:
        found = interview.ask(entry, question, "Reading")
    except Unanswered as error:
        place = f"{entry.place}.program: {entry.own.written}" if entry.own else "model"
        raise InputError(f"{place}: {error}") from None
    return Described(entry, from_json(found.answer, Description)), found.files


def _require_log_lik(asked: str | None, programs: Sequence[Described]) -> None:
    if asked and not any(program.description.log_lik for program in programs):
        first = programs[0]
        raise InputError(
            f"model.args.log_lik: no program gives pointwise log likelihoods as {asked!r}. "
            f"{first.title}: {first.description.why_no_lpd} Correct the name, or remove the key."
        )


def _surveyed(
    program: Described,
    first: Described | None,
    variables: Mapping[str, Variable],
    verdict: SameModel,
    data: CaseData,
) -> Surveyed:
    renaming = ""
    if first and verdict.status == "not_checked":
        renaming = likely_renaming(program, first)
        notes = [verdict.message, uncompared([first, program], variables), renaming]
        verdict = replace(verdict, message=" ".join(filter(None, notes)))
    description, names = program.description, {name: program.names[name] for name in variables}
    parameters = [k for k, each in description.variables.items() if each.sampled and data.defined]
    needs = description.log_lik if description.recorded else parameters
    why = description.why_no_lpd
    if data.defined and data.problem.has_test and not why:
        if not description.log_lik:
            why = "It gives no pointwise log likelihoods."
        elif data.test_data_of(program.entry) is None:
            why = "It has a data file of its own, and the test data go with the model's."
    recorded = dict.fromkeys([*parameters, *needs, *names.values()])
    return Surveyed(
        names=names,
        shapes={name: description.variables[name].shape for name in recorded},
        same_model=verdict,
        unmatched=bool(renaming),
        discrete=description.dim is None,
        log_lik=description.log_lik,
        log_lik_needs=needs,
        why_no_lpd=why,
    )
