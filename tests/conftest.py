import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def repo():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data, with `corpora/` in it."""
    folder = os.environ.get("CN_LATTICE_DATA")
    if not folder:
        pytest.skip("set CN_LATTICE_DATA to test on public data")
    return Path(folder).resolve()
