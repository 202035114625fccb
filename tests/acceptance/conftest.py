import pytest


@pytest.fixture
def german_credit(shared):
    """A spec that lacks only its entries."""
    tables = shared / "data" / "tables"
    data = {"path": str(tables / "german_credit.csv"), "target": "bad_credit", "standardize": True}
    args = {"alpha_scale": 1, "beta_scale": 1, "train_frac": 1}
    return {
        "model": {"class": "logistic_regression", "args": args, "data": data},
        "reference": {"path": str(tables / "german_credit.posterior.csv")},
    }
