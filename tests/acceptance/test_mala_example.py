"""The example sampler, on three models through three PPLs' targets."""

from pathlib import Path

import pytest

MALA = Path(__file__).parents[2] / "examples" / "sampler" / "mala.py"
PPLS = ["numpyro", "pymc", "pyro"]
PRIORS = {"alpha_scale": 1, "beta_scale": 1}
GROUPS = {"num_states": 6, "num_districts_per_state": 1, "num_types": 6}
SCALES = {f"scale_{group}": 0.2 for group in ("state", "district", "type")}
MODELS = {
    "logistic_regression": PRIORS | {"n": 200, "k": 2, "rho": 0.3},
    "robust_regression": PRIORS | {"n": 200, "k": 2, "sigma_mean": 5},
    "n_schools": GROUPS | SCALES | {"n": 40, "dof_baseline": 10, "scale_baseline": 0.5},
}


def test_it_is_at_most_twenty_lines():
    assert len(MALA.read_text().splitlines()) <= 20


@pytest.mark.slow
@pytest.mark.ppl
@pytest.mark.parametrize(
    ("model", "ppls", "warmup", "draws", "must_converge"),
    [
        ("logistic_regression", PPLS, 1000, 2000, 3),
        ("robust_regression", PPLS, 1000, 2000, 2),  # MALA can linger in a thin tail.
        ("n_schools", ["numpyro", "pymc"], 10_000, 30_000, 2),
        ("n_schools", ["pyro"], 1000, 2000, 0),  # Pyro's gradient is too slow for the long run.
    ],
)
def test_it_matches_the_reference_where_it_converges(
    run_spec, model, ppls, warmup, draws, must_converge
):
    careful = {"auto": {"name": "numpyro", "infer_args": {"target_accept_prob": 0.99}}}
    run = run_spec(
        {
            "model": {"class": model, "args": MODELS[model]},
            "iterations": warmup + draws,
            "num_warmup": warmup,
            "reference": careful if model == "n_schools" else "auto",
            "ppls": [{"name": ppl, "inference": {"class": f"{MALA}:sample"}} for ppl in ppls],
        }
    )
    for row in run.rows:
        print(row["label"], row["flags"], row["error"], row["rhat_max"])
        assert row["gradients"] == 4 * (warmup + draws + 1)
        assert row["same_model"]["status"] == "same"
        assert row["error"] is not None, row["reference"]
        assert "biased" not in row["flags"]
    converged = [row for row in run.rows if "not_converged" not in row["flags"]]
    assert len(converged) >= must_converge
    for row in converged:
        assert row["flags"] == [] and row["error"] < 0.05
