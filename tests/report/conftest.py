import pytest

import levelset_geo as lg


@pytest.fixture(scope="package")
def fixes():
    """Every fourth fix of Alva and Birk, whose ranges overlap."""
    study = lg.example_fixes()
    return study[study["id"].isin(["Alva", "Birk"])].iloc[::4].reset_index(drop=True)
