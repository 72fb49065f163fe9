"""A doubt about the columns is a question, which the desktop puts as a choice."""

import numpy as np
import pytest
from desktop import dialog_of, launch, picture, press_run, wait_for
from helpers import PLUGIN, areas, cloud, layer_of, points, run
from qgis.core import QgsProcessingException, QgsProject
from qgis.PyQt.QtWidgets import QApplication


def two_animals():
    xy = np.concatenate([cloud(40), cloud(40, (520_000, 5_000_000), seed=1)])
    return layer_of(points(xy), Code=("string", ["F01"] * 40 + ["M02"] * 40))


def test_a_script_is_told_which_parameters_to_give():
    with pytest.raises(QgsProcessingException, match=r"(?s)ID_FIELD.*'F01', 'M02'.*ONE_ANIMAL.*POOL"):
        run("mcp", INPUT=two_animals())
    assert len(areas(run("mcp", INPUT=two_animals(), ID_FIELD="Code", LEVELS="95")["OUTPUT"])) == 2
    assert len(areas(run("mcp", INPUT=two_animals(), ONE_ANIMAL=True, LEVELS="95")["OUTPUT"])) == 1


def test_in_the_desktop(tmp_path, archive):
    finished = launch("test_questions.picking", tmp_path, archive, timeout=150)
    assert finished.returncode == 0, finished.stderr
    assert (tmp_path / "finished").exists()


def answer(label, name=None):
    def asking():
        return [
            each for each in QApplication.topLevelWidgets() if hasattr(each, "choices") and each.isVisible()
        ]

    wait_for(asking, 30)
    (dialog,) = asking()
    assert not dialog.ok.isEnabled()
    next(choice for choice in dialog.choices if choice.text() == label).click()
    if name:
        picture(dialog, name)
    dialog.ok.click()


def picking(folder):
    from qgis.utils import iface, plugins

    project = QgsProject.instance()
    fixes = project.addMapLayer(two_animals())

    def counts():
        return sorted(each.featureCount() for each in project.mapLayers().values() if each.isSpatial())

    plugins[PLUGIN].desktop.show_panel()
    panel = plugins[PLUGIN].desktop.panel
    answer("Code")
    wait_for(lambda: panel.animals.topLevelItemCount() == 2, 30)
    panel.close()

    dialog = dialog_of("mcp", INPUT=fixes, LEVELS="95")
    assert not press_run(dialog)[0]
    answer("Code", "question")
    wait_for(lambda: 2 in counts() and dialog.runButton().isEnabled(), 30)
    dialog.close()

    rows = "".join(f"15.{n},60.{n},16.{n},61.{n}\n" for n in range(1, 8))
    (folder / "a.csv").write_text(f"lon_old,lat_old,lon_new,lat_new\n{rows}")
    dialog = dialog_of("importfixes", INPUT=[str(folder / "a.csv")])
    assert not press_run(dialog)[0]
    answer("lon_new, lat_new")
    wait_for(lambda: 7 in counts() and dialog.runButton().isEnabled(), 30)
    dialog.close()

    assert press_run(dialog_of("mcp", INPUT=project.addMapLayer(layer_of(points(cloud(50))))))[0]
    wait_for(lambda: any("of one animal" in item.text() for item in iface.messageBar().items()), 30)
    (folder / "finished").touch()
