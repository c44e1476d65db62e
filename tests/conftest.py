import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real pages."""
    folder = os.environ.get("SAMEHAND_DATA")
    if not folder:
        pytest.skip("needs real pages: set SAMEHAND_DATA to their folder")
    return Path(folder)
