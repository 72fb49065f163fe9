import pytest

import levelset_geo as lg


@pytest.fixture(scope="session")
def fixes():
    """Every fourth fix of Alva, who lives around the lake, and of Birk."""
    study = lg.example_fixes()
    return study[study["id"].isin(["Alva", "Birk"])].iloc[::4].reset_index(drop=True)


@pytest.fixture(scope="session")
def ranges(fixes):
    return lg.home_range(fixes, method="locoh", k=20)
