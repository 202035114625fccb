import numpy as np
import pytest

pytestmark = [pytest.mark.slow, pytest.mark.ppl]

TARGETS = {"pima": "diabetes", "sonar": "mine", "wells": "switched", "breast_cancer": "malignant"}


@pytest.mark.parametrize("table", TARGETS)
def test_classification_table_runs_and_beats_the_base_rate(shared, run_spec, table):
    data = {"path": str(shared / f"data/tables/{table}.csv"), "target": TARGETS[table]}
    run = run_spec(
        {
            "model": {
                "class": "logistic_regression",
                "args": {"alpha_scale": 1, "beta_scale": 0.5, "train_frac": 0.7},
                "data": data | {"standardize": True},
            },
            "iterations": 600,
            "trials": 2,
            "ppls": [{"name": ppl, "inference": {"class": "nuts"}} for ppl in ("stan", "numpyro")],
        }
    )
    problem = run.problem()
    rate, outcomes = float(problem.train["Y"].mean()), problem.test["Y"].to_numpy()
    base_rate = np.log(np.where(outcomes, rate, 1 - rate)).mean()
    stan, numpyro = run.rows
    assert min(stan["lpd"], numpyro["lpd"]) > base_rate
    assert abs(stan["lpd"] - numpyro["lpd"]) < stan["lpd_se"] / 2
    header = (shared / f"data/tables/{table}.csv").read_text().partition("\n")[0].split(",")
    assert run.posterior("stan-nuts")["feature"].values.tolist() == header[:-1]
