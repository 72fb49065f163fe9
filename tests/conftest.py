import os
from pathlib import Path

import pytest
from hypothesis import settings

from levelset_geo.core import ONE_THREAD

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers(config):
    """The whole suite takes a process for each core. Tests that are asked for by path stay in this one."""
    return 0 if config.args_source == pytest.Config.ArgsSource.ARGS else None


def pytest_xdist_setupnodes():
    """The processes fill the cores, so idle threads of linear algebra would only slow them."""
    for name, count in ONE_THREAD.items():
        os.environ.setdefault(name, count)


@pytest.fixture(scope="session")
def data():
    """The folder of real tracking files, which are not part of the project."""
    folder = os.environ.get("LEVELSET_GEO_DATA")
    if not folder:
        pytest.skip("LEVELSET_GEO_DATA is not set")
    return Path(folder)
