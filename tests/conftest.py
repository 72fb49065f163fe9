import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real tracking files, which are not part of the project."""
    folder = os.environ.get("LEVELSET_GEO_DATA")
    if not folder:
        pytest.skip("LEVELSET_GEO_DATA is not set")
    return Path(folder)
