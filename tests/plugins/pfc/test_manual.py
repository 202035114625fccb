import re
from pathlib import Path

PAGE = (Path(__file__).parents[3] / "docs" / "pfc-library.md").read_text()


def test_the_librarys_examples_run_as_printed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(r"(?s)```python\n(.*?)```", PAGE):
        exec(code, names)
    assert names["density"].n_features_in_ == 3 and (tmp_path / "circuit.npz").exists()
