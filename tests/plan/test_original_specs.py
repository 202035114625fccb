from pplbench.plan.plan import make_plan


def test_all_original_files_are_accepted_unedited(shared):
    files = sorted((shared / "original-configs").rglob("*.json"))
    assert len(files) == 14
    plans = {file.parent.name + "/" + file.name: make_plan(file) for file in files}
    entries = plans["examples/robust_regression.json"].cases[0].entries
    assert [(e.label, e.ppl.name, e.method, e.num_warmup) for e in entries[1:4]] == [
        ("stan-VI-mean", "stan", "meanfield", 0),
        ("stan-MCMC", "stan", "nuts", 750),
        ("pymc3-MCMC", "pymc", "nuts", 750),
    ]
    assert entries[1].color == "#ff0000"
