"""Correct samplers that a careless verdict would wrong."""

import pytest

import pplbench

pytestmark = [pytest.mark.slow, pytest.mark.ppl]


@pytest.fixture
def rows_of(shared, tmp_path):
    return lambda name: pplbench.run(shared / "cases" / f"{name}.json", tmp_path).rows


def test_exact_draws_of_many_parameters_are_ranked(rows_of):
    rows = rows_of("many_parameters")
    assert [row["rank"] for row in rows] == [1] * 8
    assert max(row["rhat_max"] for row in rows) > 1.01


def test_an_alternating_chain_does_not_outrank_independent_draws(rows_of):
    exact, alternating = rows_of("alternating_chain")
    assert alternating["ess_bulk"]["min"] > exact["ess_bulk"]["min"]
    assert (exact["rank"], alternating["rank"]) == (1, 2)


def test_a_reference_that_misses_a_mode_accuses_nobody(rows_of):
    [row] = rows_of("missed_mode")
    print(row["reference"])
    assert row["reference"]["caveats"] or row["reference"]["refusal"]
    assert row["rank"] == 1 and not row["flags"]


def test_shapes_come_from_the_program(rows_of):
    assert [row["status"] for row in rows_of("wrong_dimensions")] == ["ok", "ok"]


def test_a_labels_file_may_be_its_own_gold(rows_of):
    (row,) = rows_of("gold_column")
    assert row["status"] == "ok"
    assert row["metrics"]["label_accuracy"] > 0.7
