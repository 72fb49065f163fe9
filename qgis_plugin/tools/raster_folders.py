"""The folders that a tool writes a raster for each range into."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingParameterBoolean

from levelset_geo.hosting import (
    Named,
    OutputError,
    Study,
    export_rasters,
    off_grid_notes,
    off_grid_percents,
    raster_names,
    require_our_rasters,
    staging,
)

from ..layers.loading import Presentation
from ..layers.writing import write_geotiff
from ..resources import tr
from .run import Run

MOST_OPENED = 50  # rasters of one kind: QGIS stands still for half a minute while it adds 300


def declare_overwrite(tool: Any) -> None:
    tool.add(
        QgsProcessingParameterBoolean("OVERWRITE", tr("Replace rasters already in the folder"), False),
        tr("Otherwise a file of the same name stops the run."),
        advanced=True,
    )


def write_rasters(run: Run, study: Study, folders: dict[str, Path], **cells: Any) -> None:
    """Write each kind of raster into its folder, and open them. `cells` choose the grid."""
    scratch = _reserve(run, study, folders)
    written = export_rasters(study, scratch, write_geotiff, destinations=folders, **cells)
    for note in off_grid_notes(study.ranges, off_grid_percents(written)):
        run.warn(note)
    for place, kind in enumerate(folders):
        styles = [raster.style for raster in written[kind]]
        _open(run, study, kind, styles, show_first=not place and study.settings.z is None)


def _reserve(run: Run, study: Study, folders: dict[str, Path]) -> dict[str, Path]:
    """Check that the files can be written, and return for each kind the folder to write them in first."""
    overwrite, names = run.flag("OVERWRITE"), raster_names([range_.group for range_ in study.ranges])
    paths = {kind: [folder / name for name in names] for kind, folder in folders.items()}
    if not overwrite and (taken := [path for own in paths.values() for path in own if path.exists()]):
        advice = tr("{} exists already. Choose another folder, or tick ").format(taken[0])
        raise OutputError(advice, Named("overwrite"), ".")
    require_our_rasters(path for own in paths.values() for path in own)
    scratch = {
        kind: run.staged.enter_context(staging(folder, overwrite=overwrite, inputs=run.inputs))
        for kind, folder in folders.items()
    }
    for kind, own in paths.items():
        run.results |= {kind.upper(): str(folders[kind]), f"{kind.upper()}_LAYERS": list(map(str, own))}
    return scratch


def _open(run: Run, study: Study, kind: str, styles: Sequence[str], *, show_first: bool) -> None:
    """They are loaded if the polygons are, switched off."""
    if not run.context.willLoadLayerOnCompletion(run.results["OUTPUT"]):
        return
    output = f"{kind.upper()}_LAYERS"
    group, paths = run.tool.outputDefinition(output).description(), run.results[output]
    for place, path in enumerate(paths[:MOST_OPENED]):
        arrival = Presentation(styles[place], visible=show_first and not place)
        run.load(path, f"{study.ranges[place].group} {kind}", group, arrival, place=-1 - place)
    if len(paths) > MOST_OPENED:
        message = tr("{}: the first {} of {} are opened. Drag any other onto the map from {}.")
        run.feedback.pushWarning(message.format(group, MOST_OPENED, len(paths), run.results[kind.upper()]))
