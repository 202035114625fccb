import json
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import xarray as xr

from pplbench import InputError, get_model, score
from pplbench_crowd.start import initial

NAME = "crowd_sourced_annotation"
CONFUSION = ("chain", "draw", "labeler", "true_category", "obs_category")
LABELS = "item,labeler,label\nb,ann,dog\na,ann,cat\na,bo,cat\na,ann,dog\nc,bo,cat\nc,ann,dog\n"


def as_draws(prev, confusion):
    return xr.Dataset(
        {
            "prev": (("chain", "draw", "true_category"), np.array(prev)[:, None]),
            "confusion_matrix": (CONFUSION, np.array(confusion)[:, None]),
        }
    )


@pytest.fixture
def load(tmp_path):
    def read(labels=LABELS, gold=None, train_frac=1, seed=0, truth=None, **source):
        (tmp_path / "labels.csv").write_text(labels)
        if gold:
            (tmp_path / "gold.csv").write_text(gold)
            path = str(tmp_path / "gold.csv")
            source["truth"] = {"path": path} | truth if truth else path
        model = get_model(NAME, train_frac=train_frac)
        return model, model.load({"path": str(tmp_path / "labels.csv")} | source, seed)

    return read


def test_text_ids_ragged_items_and_repeats(load):
    model, problem = load(gold="item,label\nc,dog\na,cat\nz,cat\n")
    inputs = model.inputs(problem.train)
    assert inputs["item_start"].tolist() == [0, 3, 4, 6]
    assert inputs["labeler"].tolist() == [0, 0, 1, 0, 0, 1]
    assert inputs["label"].tolist() == [0, 1, 0, 1, 1, 0]
    assert problem.truth.true_label.values.tolist() == [0, -1, 1]
    assert "1 gold labels are of items that nobody labelled" in problem.notes[-1]
    coords = model.variables(problem.train)["confusion_matrix"].coords
    assert (list(coords["labeler"]), list(coords["true_category"])) == (
        ["ann", "bo"],
        ["cat", "dog"],
    )


def test_label_probabilities_and_accuracies_by_hand(load):
    model, problem = load(gold="item,label\nc,dog\na,cat\n")
    ann, bo = [[0.9, 0.1], [0.2, 0.8]], [[0.6, 0.4], [0.3, 0.7]]
    draws = as_draws([[0.5, 0.5]], [[ann, bo]])
    joint = 0.5 * np.array([[0.9 * 0.1 * 0.6, 0.2 * 0.8 * 0.3], [0.1, 0.8], [0.1 * 0.6, 0.8 * 0.3]])
    found = model.evaluate(draws, problem, [])
    probability = found.arrays.label_probability
    np.testing.assert_allclose(probability, joint / joint.sum(axis=1, keepdims=True))
    assert list(probability["item"].values) == ["a", "b", "c"]
    assert found.metrics == {"label_accuracy": 1, "majority_accuracy": 0.75}
    np.testing.assert_allclose(score(model, draws, problem.train).pointwise, np.log(joint.sum(1)))
    assert set(model.evaluate(draws, load()[1], []).metrics.values()) == {None}


def test_the_split_keeps_items_whole_and_ignores_the_order_of_rows(load):
    header, *rows = ["item,labeler,label", *(f"{i // 3},{i % 3},{i % 2}" for i in range(60))]
    _, problem = load("\n".join([header, *rows]), train_frac=0.5)
    items = [part["item"].values for part in (problem.train, problem.test)]
    assert sorted(np.concatenate(items)) == list(range(20)) and max(items[0]) > 9
    assert (problem.train["count"] == 3).all()
    assert problem.train.identical(load("\n".join([header, *rows[::-1]]), train_frac=0.5)[1].train)


def test_renamed_columns_and_a_gold_file_with_its_own_options(load):
    labels = "task,worker,answer,comment\n1,a,x,\n1,b,,hm\n2,b,y,\n"
    names = {"item": "task", "labeler": "worker", "label": "answer", "drop_missing": True}
    _, problem = load(labels, "TASK,gold\n1,y\n2,x\nend", truth={"last_row": 3}, **names)
    assert problem.truth.true_label.values.tolist() == [1, 0]
    assert "1 of 3 rows" in problem.notes[0]


@pytest.mark.parametrize(
    ("labels", "gold", "message"),
    [
        (LABELS, "item,label\na,cat\na,dog\n", "'a' has two different gold labels"),
        (LABELS, "item,label\na,cow\n", "'cow', which no labeler gave"),
        (LABELS, "item,label\nz,cat\n", "none of its items"),
        (LABELS, "item,label\na,cat\nend\n", r'gold\.csv: row 3.*"truth": \{"path"'),
        ("item,labeler,label\n1,a,x\n2,a,x\n", None, "fewer than two different labels"),
        ("item,labeler,label\n1,a,x\n2,a,\n", None, "row 3, column 'label'.*drop_missing"),
        ("item,labeler,label\nid,id,-\n1,1,0\n2,2,1\n", None, "row 2.*skip_rows"),
    ],
    ids=lambda value: value if value and "\n" not in value else "",
)
def test_faulty_tables(load, labels, gold, message):
    with pytest.raises(InputError, match=message):
        load(labels, gold)


def test_a_lone_word_among_numbers_gets_a_note(load):
    _, problem = load("item,labeler,label\n1,1,0\n2,2,1\n2,1,x\n")
    assert "row 4, column 'label': 'x' is the only word" in problem.notes[0]


def switched(truth, orders):
    prev, confusion = truth.prev.values, truth.confusion_matrix.values
    return as_draws([prev[list(o)] for o in orders], [confusion[:, list(o)] for o in orders])


@pytest.mark.parametrize("knows_truth", [True, False])
def test_chains_in_every_naming_of_the_classes_come_to_agree(knows_truth):
    model = get_model(NAME, n=600, k=5, num_labels_per_item=5)
    problem = next(p for p in map(model.generate, range(99)) if p.truth.prev.min() > 0.1)
    draws = switched(problem.truth, list(permutations(range(3))))
    expected = switched(problem.truth, [range(3)] * 6)
    if not knows_truth:
        problem = replace(problem, truth=problem.truth[["true_label"]])
    renamed = model.relabel(draws.transpose(..., "labeler", "chain"), problem)
    xr.testing.assert_equal(renamed, expected)
    assert model.evaluate(renamed, problem, []).metrics["label_accuracy"] > 0.95
    assert model.evaluate(draws, problem, []).metrics["label_accuracy"] < 0.7
    before, after = (score(model, d, problem.test).log_likelihood for d in (draws, renamed))
    np.testing.assert_allclose(after, before)


def test_generated_liars_keep_the_names_that_the_truth_gives():
    model = get_model(NAME, n=400, num_categories=2, expected_correctness=0.1)
    problem = next(p for p in map(model.generate, range(99)) if p.truth.prev.min() > 0.2)
    renamed = model.relabel(switched(problem.truth, [(0, 1), (1, 0)]), problem)
    metrics = model.evaluate(renamed, problem, []).metrics
    assert metrics["label_accuracy"] > 0.9 and metrics["majority_accuracy"] < 0.1


def test_gold_labels_play_no_part_in_relabelling(load):
    draws = as_draws([[0.5, 0.5]], [[[[0.1, 0.9], [0.9, 0.1]]] * 2])
    for gold in ("item,label\na,cat\nb,dog\n", "item,label\na,dog\nb,cat\n"):
        model, problem = load(LABELS + "b,bo,dog\nd,bo,cat\nd,ann,cat\n", gold)
        assert (model.relabel(draws, problem).confusion_matrix[0, 0, :, 0, 0] == 0.9).all()


def test_starts_are_scattered_inside_the_simplex_about_the_majority_vote():
    model = get_model(NAME, expected_correctness=0.9)
    problem = next(p for p in map(model.generate, range(99)) if p.truth.prev.min() > 0.1)
    inputs = model.inputs(problem.train)
    first, second = (initial(inputs, np.random.default_rng(seed)) for seed in (1, 2))
    for name, start in first.items():
        assert (start > 0).all() and (start != second[name]).all()
        np.testing.assert_allclose(start.sum(axis=-1), 1)
    assert (first["confusion_matrix"].mean(axis=0).diagonal() > 0.6).all()


def test_generated_data_needs_enough_labelers():
    with pytest.raises(InputError, match="Lower num_labels_per_item or raise k"):
        get_model(NAME, k=2)


@pytest.mark.parametrize("name", ["rte", "bluebird", "web", "anaesthesia", "caries"])
def test_real_sets_against_their_reference_figures(shared, name):
    folder = shared / "data" / "crowd"
    reference = json.loads((folder / "reference.json").read_text())[name]
    source = {"path": folder / f"{name}.csv"}
    if reference.get("gold"):
        source["truth"] = folder / f"{name}.truth.csv"
    model = get_model(NAME, train_frac=1)
    problem = model.load(source, seed=0)
    inputs = model.inputs(problem.train)
    sizes = [inputs[key] for key in ("n", "k", "num_categories", "num_labels")]
    assert sizes == [reference[key] for key in ("items", "labelers", "classes", "labels")]
    if "truth" in source:
        start = initial(inputs, np.random.default_rng(0))
        draws = as_draws([start["prev"]], [start["confusion_matrix"]])
        accuracy = model.evaluate(draws, problem, []).metrics["majority_accuracy"]
        assert accuracy == pytest.approx(reference["majority_vote_accuracy"], abs=5e-5)
    else:
        fit = reference["em_ml"]
        draws = as_draws([fit["prevalence"]], [fit["confusion_labeler_true_given"]])
        assert score(model, draws, problem.train).pll == pytest.approx(
            fit["log_likelihood"], rel=2e-4
        )


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("short", [False, True])
@pytest.mark.parametrize(("name", "truth"), [("check", {"column": "Check"}), ("Gold", "the file")])
def test_gold_labels_may_stand_beside_the_answers(tmp_path, delimiter, short, name, truth):
    text = f"item,labeler,label,{name}\n" + "".join(
        f"{item},{who},{'cat' if who == 'x' else 'dog'},{gold}\n"
        for item, gold in zip("abcde", ["", "dog", "", "", "cat"], strict=True)
        for who in "xy"
    )
    path = tmp_path / "labels.csv"
    path.write_text(text.replace(",\n", "\n" if short else ",\n").replace(",", delimiter))
    source = {"path": str(path), "truth": truth if isinstance(truth, dict) else str(path)}
    problem = get_model("crowd_sourced_annotation", train_frac=1).load(source, 0)
    assert problem.truth["true_label"].values.tolist() == [-1, 1, -1, -1, 0]
    assert problem.train.sizes["annotation"] == 10


@pytest.mark.parametrize(
    ("truth", "message"),
    [({"column": "label"}, "holds no gold"), (None, "not clear which of its columns")],
)
def test_the_answers_are_never_taken_for_gold(tmp_path, truth, message):
    (path := tmp_path / "labels.csv").write_text("item,labeler,label,batch\na,x,0,1\nb,x,1,1\n")
    with pytest.raises(InputError, match=message):
        get_model("crowd_sourced_annotation").load(
            {"path": str(path), "truth": truth or str(path)}, 0
        )


def test_an_experts_table_keeps_its_labels_beside_a_flag_called_gold(load):
    _, problem = load(gold="item,labeler,label,gold\na,eve,cat,1\nc,eve,dog,1\n")
    assert "in 'label'" in problem.notes[-1]
