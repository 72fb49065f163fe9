"""The panel's displacement plot, and the correction of dates under it."""

import time
from importlib import import_module

import numpy as np
from desktop import picture
from helpers import PLUGIN
from qgis.PyQt.QtCore import QCoreApplication


def settle(tab):
    deadline = time.monotonic() + 30
    while tab.is_busy and time.monotonic() < deadline:
        QCoreApplication.processEvents()
        time.sleep(0.01)


def test_a_corrected_date_reaches_the_table_of_phases():
    tab_class = import_module(f"{PLUGIN}.panel.phases_tab").PhasesTab
    hosting = import_module(f"{PLUGIN}.levelset_geo.hosting")
    local = import_module(f"{PLUGIN}.levelset_geo.study.geo.crs").LOCAL

    days = np.arange(0, 360, 0.25)
    east = np.interp(days, [60, 64, 84, 88, 250, 256], [0, 3e4, 3e4, 6e4, 6e4, 0])
    xy = np.column_stack([east, 0 * east]) + np.random.default_rng(0).normal(0, 500, (len(days), 2))
    times = np.datetime64("2024-02-01", "us") + (24 * days).astype("timedelta64[h]")
    files = [""]
    tab = tab_class(lambda: files[-1], files.append)
    tab.resize(440, 440)
    tab.show()
    tab.follow((hosting.Fixes(xy, np.full(len(days), "D1", object), times=times), local))
    settle(tab)
    assert [row["kind"] for row in tab.rows] == ["stay", "journey", "stopover", "stay", "journey", "stay"]
    estimated = tab.rows[1]["start"]

    box = tab.table.cellWidget(1, 1)
    box.setDateTime(box.dateTime().addDays(10))
    settle(tab)
    picture(tab, "phases")
    stay, journey, stopover, *_ = hosting.read_phases(files[-1])
    corrected = np.datetime64(estimated) + np.timedelta64(10, "D")
    assert {np.datetime64(each, "m") for each in (stay.end, journey.start, stopover.start)} == {corrected}
    assert np.datetime64(tab.rows[0]["end"]) == corrected and not tab.plot.pixmap().isNull()

    tab.buttons["reset"].click()
    settle(tab)
    assert (files[-1], tab.rows[1]["start"]) == ("", estimated)
    tab.close()
