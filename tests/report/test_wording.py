"""The page's words agree with its figures, and its advice with each cause."""

from dataclasses import replace
from pathlib import Path

import pytest

from pplbench.records.result import Convergence, LeaveOneOut, ReferenceUsed
from pplbench.report.sentences.remarks import NOTES, on_the_page
from pplbench.report.sentences.title import title
from pplbench.report.study import Point, Source, Study, saved_fits
from pplbench.report.tables.columns import FURTHER_CHECKS, RHAT
from pplbench.report.tables.failures import failures
from pplbench.report.tables.results import leaderboard, over_repeats, ranks_table, tabulated
from pplbench.spec.sweep import expand
from pplbench.stats.ranks import ranked
from pplbench.store.folder import RunFolder
from tests.support.made_up import results, row

RUN = RunFolder(Path("run"))


def study_of(rows, spec=None):
    """The same rows at each point of the spec."""
    spec = spec or {"model": {"class": "m"}}
    model = spec["model"]["class"]
    points = [
        Point(model, case, saved_fits(ranked(results([r | {"model": model} for r in rows])), RUN))
        for case, _ in expand(spec)
    ]
    return Study([Source("run", RUN, {"spec": spec})], points)


def fit(**fields):
    return replace(results([row("a")])[0], **fields)


@pytest.mark.parametrize(
    ("name", "model", "sweep", "expected"),
    [
        ("posteriordb", {"args": {"posterior": "arK-arK"}}, {}, "arK-arK"),
        ("posteriordb", {}, {"model.args.posterior": [*"ab"]}, "a; b"),
        ("posteriordb", {}, {"model.args.posterior": [*"abcde"]}, "a and 4 others"),
        ("logit", {"data": {"path": "in/credit.csv"}, "args": {"n": 9}}, {}, "logit on credit.csv"),
        ("logit", {"args": {"n": 2000, "k": 3}}, {}, "logit on generated data, n = 2,000, k = 3"),
        ("logit", {}, {"model.args.n": [1, 2]}, "logit on generated data"),
        ("pfc", {"args": {"dataset": "gas"}, "data": {"path": "uci"}}, {}, "pfc on gas"),
        ("custom", {"data": {"path": "schools.json"}}, {}, "centred.stan on schools.json"),
        ("custom", {}, {}, "centred.stan"),
    ],
)
def test_the_title_names_the_posterior_or_the_data(name, model, sweep, expected):
    spec = {"model": {"class": name, **model}, "ppls": [{"program": "x/centred.stan"}]}
    assert title(study_of([row("a")], spec | {"sweep": sweep})) == expected


def test_an_unranked_cell_says_how_far_off_the_fit_is():
    slight = row("slight", reached=3.15, error=0.007, flags=["biased"])
    gross = row("gross", error=0.14, flags=["biased"])
    assert [
        record.cells[0].detail for record in ranks_table(study_of([slight, gross])).records
    ] == [
        "biased, error 0.0070, accurate in 3.15 s",
        "biased, error 0.14",
    ]
    repeats = [gross, row("gross", error=0.2, flags=["biased"], repeat=1), row("gross", repeat=2)]
    (record,) = ranks_table(study_of(repeats)).records
    assert record.cells[0].detail == "biased in 2 of 3 repeats, error up to 0.20"


@pytest.mark.parametrize("flags", [[], ["not_converged"]])
def test_a_sign_is_explained_exactly_where_a_cell_has_it(flags):
    rows = [
        row("a", reached=3.15, flags=flags, repeat=r) | {"times_measured": False} for r in (0, 1)
    ]
    study = study_of(rows)
    board = leaderboard(study.fits[:1])
    for table in (board, *over_repeats(study)):
        cells = [cell.text for record in table.records for cell in record.cells]
        assert ("~" in table.note) == ("~3.15" in cells) == (not flags)
    assert ("in brackets" in board.note) == ("(3.15)" in str(board.records)) == bool(flags)


def test_a_column_of_zeros_becomes_words():
    table = tabulated("checks", [fit(divergences=0), fit()], FURTHER_CHECKS[3:])
    assert table.columns == ["entry", "divergences"]  # Nothing else would be left.
    table = tabulated("checks", [fit(divergences=0, cpu_s=1), fit()], FURTHER_CHECKS)
    assert "divergences" not in table.columns and "0 for every fit: divergences" in table.note
    table = tabulated("checks", [fit(divergences=0), fit(divergences=2)], FURTHER_CHECKS)
    assert "divergences" in table.columns


def test_the_two_k_hats_are_told_apart():
    influenced = fit(loo=LeaveOneOut(-1, 0.1, 8, 0.9, 2), khat=0.3, khat_limit=0.7)
    table = tabulated("checks", [influenced], FURTHER_CHECKS)
    cells = dict(zip(table.columns[1:], table.records[0].cells, strict=True))
    assert (cells["approximation's k-hat"].text, cells["LOO's worst k-hat"].text) == (
        "0.30",
        "0.90",
    )
    assert cells["LOO's worst k-hat"].detail == "too high in 2 of 8 units"
    assert not [note for note in NOTES if note.applies(influenced) and "k-hat" in note.terminal]


def test_a_missing_r_hat_is_infinite_only_if_chains_froze_apart():
    first_release = fit(rhat_max=None, flags=["not_converged", "stuck"])
    assert RHAT.cell(first_release).text == "infinite"
    for other in ({"trials": 1}, {"flags": ["stuck"]}, {"convergence": Convergence("too_short")}):
        assert RHAT.cell(replace(first_release, **other)).text == "-"


@pytest.mark.parametrize(
    ("flag", "advice"),
    [("biased", "4,000 iterations"), ("divergences", "acceptance"), ("stuck", "")],
)
def test_more_iterations_are_advised_only_where_they_may_help(flag, advice):
    apart = Convergence("chains_disagree", "rhat", "tau", 1.3, 4000)
    result = fit(
        flags=["not_converged", flag], convergence=apart, divergences=flag == "divergences"
    )
    said = dict(on_the_page(result))["not converged"]
    assert advice in said and ("iterations" in said) == ("iterations" in advice)


def test_more_iterations_would_not_do_for_a_biased_fit():
    short = fit(
        flags=["not_converged"], convergence=Convergence("too_short", "draws", None, 3, 400)
    )
    said = "Too short to judge: the number of draws is 3."
    assert dict(on_the_page(short))["not converged"] == f"{said} About 400 iterations would do."
    biased = replace(short, flags=["biased", "not_converged"])
    assert dict(on_the_page(biased))["not converged"] == said


def test_a_reference_in_doubt_is_not_called_refused():
    references = ReferenceUsed(caveats=["It missed a mode."]), ReferenceUsed(refusal="No.")
    cards = failures(saved_fits([fit(reference=used) for used in references], RUN))
    assert [card.title.split()[-1] for card in cards] == ["doubt", "refused"]
