"""Users' own programs, run as users run them. Most run on stanli, which needs no compiler."""

import shutil
from pathlib import Path

import pytest

from tests.authored.writing import SCHOOLS


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A folder with the eight schools. Each keyword is one more file, with `_` for its dot."""
    folder = shutil.copytree(SCHOOLS, tmp_path / "my models")
    monkeypatch.chdir(folder)

    def write(**files):
        for name, text in files.items():
            Path(".".join(name.rsplit("_", 1))).write_text(text)

    return write
