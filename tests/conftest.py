import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of public networks that COTERIE_DATA names."""
    folder = Path(os.environ.get("COTERIE_DATA", "no such folder")).resolve()
    if not folder.is_dir():
        pytest.skip("COTERIE_DATA does not name the folder of public networks")
    return folder
