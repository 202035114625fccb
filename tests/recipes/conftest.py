import pytest

from tests.recipes.running import lay_out


@pytest.fixture
def folder(tmp_path):
    """The user's files, under `tmp_path`, in a folder with an awkward name."""
    return lay_out(tmp_path)
