"""The two regressions on a user's table."""

import numpy as np
import pytest

from pplbench import InputError, get_model


@pytest.fixture
def source(tmp_path):
    rows = "".join(f"{i},{i * i},{'no' if i < 5 else 'yes'}\n" for i in range(10))
    (tmp_path / "table.csv").write_text(f"age,wage,bought\n{rows}")
    return {"path": str(tmp_path / "table.csv")}


def test_logistic_regression_names_its_features_and_shuffles_before_the_split(source):
    model = get_model("logistic_regression", train_frac=0.8)
    problem = model.load(source | {"target": "bought", "standardize": True}, seed=1)
    assert model.variables(problem.train)["beta"].coords["feature"].tolist() == ["age", "wage"]
    inputs = model.inputs(problem.train)
    assert (inputs["n"], inputs["k"], problem.test.attrs["n"]) == (8, 2, 2)
    np.testing.assert_allclose(inputs["X"].std(axis=0), 1)
    assert (np.diff(inputs["Y"]) < 0).any()
    assert "'yes' became 1" in problem.notes[0] and not problem.truth


def test_robust_regression_leaves_its_target_as_it_is(source):
    model = get_model("robust_regression", train_frac=1)
    problem = model.load(source | {"target": "wage", "standardize": True}, seed=1)
    assert sorted(problem.train.Y.values) == [i * i for i in range(10)]
    assert problem.train.feature.values.tolist() == ["age", "bought=yes"] and not problem.has_test
    with pytest.raises(InputError, match="row 2, column 'bought': 'no' is not a number"):
        model.load(source | {"target": "bought"}, seed=1)
