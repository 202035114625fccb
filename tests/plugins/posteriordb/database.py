"""Writes a database in posteriordb's layout."""

import json
import zipfile


def write(clone, file, value):
    path = clone / "posterior_database" / file
    path.parent.mkdir(parents=True, exist_ok=True)
    text = value if isinstance(value, str) else json.dumps(value)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(f"__MACOSX/._{path.stem}", "not JSON")
            archive.writestr(path.stem, text)
    else:
        path.write_text(text)


def add_posterior(clone, name, code, data, reference, dimensions=None):
    data_name, model_name = name.split("-")
    entry = {"name": name, "data_name": data_name, "model_name": model_name, "keywords": None}
    entry |= {"reference_posterior_name": reference, "dimensions": dimensions}
    write(clone, f"posteriors/{name}.json", entry)
    code_file, data_file = f"models/stan/{model_name}.stan", f"data/data/{data_name}.json"
    implementations = {"model_implementations": {"stan": {"model_code": code_file}}}
    write(clone, f"models/info/{model_name}.info.json", implementations)
    write(clone, code_file, code)
    write(clone, f"data/info/{data_name}.info.json", {"data_file": data_file})
    write(clone, f"{data_file}.zip", data)


def add_draws(clone, reference, chains, ess=None):
    write(clone, f"reference_posteriors/draws/draws/{reference}.json.zip", chains)
    if ess:
        info = {"diagnostics": {"effective_sample_size_bulk": ess}}
        write(clone, f"reference_posteriors/draws/info/{reference}.info.json", info)


def add_summaries(clone, reference, parameters, count):
    keys = {"mean_value": ("mean", "sd"), "mean_squared_value": ("mean_of_square", "sd_of_square")}
    for statistic, (mean, sd) in keys.items():
        summary = {
            "names": list(parameters),
            statistic: [figures[mean] for figures in parameters.values()],
            "mcse_mean": [figures[sd] / count**0.5 for figures in parameters.values()],
        }
        folder = f"reference_posteriors/summary_statistics/{statistic}/{statistic}"
        write(clone, f"{folder}/{reference}.json", summary)
