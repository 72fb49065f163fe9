import re
import unicodedata

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from levelset_geo.study.fixes import Fixes
from levelset_geo.study.grouping.groups import Group, file_names, split
from levelset_geo.study.grouping.periods import Periods


@given(st.lists(st.text() | st.text("aA/_-.2"), unique=True))
@example(["a", "A", "a-2", "../a", "..", ".", "CON", "nul.txt", "\u00e9", "e\u0301", "x" * 300, "x" * 301])
def test_file_names_are_safe_and_never_shared(ids):
    names = file_names([Group(id) for id in ids])
    assert len({name.casefold() for name in names}) == len(ids)
    for name in names:
        plain = "".join("a" if unicodedata.category(letter)[0] == "M" else letter for letter in name)
        assert re.fullmatch(r"\w[\w.-]*", plain) and len(name.encode()) < 120
        assert name.split(".")[0].upper() not in ("CON", "NUL")


def test_an_id_and_a_period_cannot_take_another_groups_file():
    assert file_names([Group("a_b", "c"), Group("a", "b_c")]) == ["a_b_c", "a_b_c-2"]


def test_groups_come_in_natural_order_and_fixes_without_a_period_in_none():
    fixes = Fixes(np.zeros((5, 2)), np.array(["10", "2", "2", "10", "2"]))
    groups = split(fixes, Periods(("spring", "autumn"), np.array([0, 1, 0, -1, 1])))
    assert [(str(group), rows.tolist()) for group, rows in groups.items()] == [
        ("2 spring", [2]),
        ("2 autumn", [1, 4]),
        ("10 spring", [0]),
    ]


def test_a_name_in_any_script_is_its_own_file_name():
    names = ["भालू", "熊猫", "Мишка"]
    assert file_names([Group(name) for name in names]) == names
