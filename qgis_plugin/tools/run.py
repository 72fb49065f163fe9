"""One run of a tool: its parameters, its log, and outputs that appear whole or not at all.

As everywhere in QGIS, an output replaces the file of its name.
"""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from qgis.core import (
    NULL,
    Qgis,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeatureSource,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProperty,
    QgsProviderRegistry,
    QgsVectorFileWriter,
)
from qgis.PyQt import sip

from levelset_geo.hosting import (
    Account,
    Cancelled,
    Crs,
    InputError,
    OutputError,
    checkpoint,
    qml,
    require_free,
    staged_file,
    without_dbase_types,
)

from ..layers.crs import describe_crs, qgis_crs
from ..layers.loading import STYLE_CATEGORIES, Presentation, apply_style, set_properties, when_loaded
from ..layers.saved_study import file_of
from ..layers.writing import Features
from ..resources import tr

MOST_LOGGED = 12  # animals or ranges that each get a line in the log; the result's tables have them all
PROVIDER_PREFIX = re.compile(r"\w{2,}:")  # as in "memory:" or "ogr:dbname=", but not "C:"
TEMPORARY = ("memory:", "TEMPORARY_OUTPUT")
WITHOUT_GEOMETRY = (".csv", ".xlsx", ".ods", ".dbf")
GEOPACKAGE_ADVICE = tr("To add a layer to a GeoPackage, choose 'Save to GeoPackage' beside the output.")


class Run:
    """It is made on the thread that owns the layers. Files move into place together, at the end."""

    def __init__(
        self, tool: Any, parameters: Any, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        self.tool, self.parameters, self.context, self.feedback = tool, parameters, context, feedback
        self.inputs = list(self._input_files())
        layers = context.project().mapLayers() if context.project() else {}
        self.earlier = {key: layer.name() for key, layer in layers.items()}
        self.prepared: dict[str, Any] = {}  # what the tool took from its layers
        self.staged = ExitStack()
        self.results: dict[str, Any] = {}
        self.scratch: dict[str, Path] = {}  # where each output that is a file is written first
        self.caveat = ""  # for the message bar, before the main result's own warning
        self.unstaged: set[str] = set()  # the outputs that are files, but that the tool stages itself
        self._can_cancel = True

    def get(self, reader: Any, name: str, *more: Any) -> Any:
        """Call one of the tool's ``parameterAs`` methods."""
        return reader(self.parameters, name, *more, self.context)

    def text(self, name: str) -> str:
        """A parameter as text, or "" if it is left out. A list becomes words with commas between."""
        if isinstance(self.parameters.get(name), list | tuple):
            return ", ".join(map(str, self.parameters[name]))
        return self.get(self.tool.parameterAsString, name).strip()

    def words(self, reader: Any, name: str) -> list[str]:
        """A parameter that takes several values. QGIS reads none as one empty text."""
        return [word for word in self.get(reader, name) if word]

    def flag(self, name: str) -> bool:
        return self.get(self.tool.parameterAsBoolean, name)

    def has(self, name: str) -> bool:
        """Whether an optional parameter is given, or an optional output asked for."""
        return bool(self._named(name))

    def source(self, name: str) -> QgsProcessingFeatureSource:
        source = self.get(self.tool.parameterAsSource, name)
        if source is None:
            raise InputError(self.tool.invalidSourceError(self.parameters, name))
        return source

    def layer(self, name: str) -> QgsMapLayer | None:
        """The layer behind a parameter, also where only its selected features are used."""
        value = self.parameters.get(name)
        whole = value.source if isinstance(value, QgsProcessingFeatureSourceDefinition) else value
        return self.tool.parameterAsLayer({name: whole}, name, self.context)

    def output_crs(self) -> Crs | None:
        """The CRS of the results, where the tool offers one and it is given."""
        asked = self.get(self.tool.parameterAsCrs, "OUTPUT_CRS")
        return describe_crs(asked, self.context.transformContext()) if asked.isValid() else None

    def advance(self, share: float) -> None:
        if self._can_cancel and self.feedback.isCanceled():
            raise Cancelled(tr("Cancelled. Nothing was written."))
        self.feedback.setProgress(100 * share)

    def warn(self, message: Any) -> None:
        self.feedback.pushWarning(without_dbase_types(self.tool.words(message)))

    def log_account(self, account: Account) -> None:
        """Log what was read and, if the animals are few, what was left out of each one's rows."""
        each = [
            f"{animal or tr('No id')}: {Account({animal: counts}).summary}"
            for animal, counts in account.counts.items()
            if 1 < len(account.counts) <= MOST_LOGGED
        ]
        for line in [*account.sources, *each, account.summary]:
            self.feedback.pushInfo(line)

    def reserve_files(self) -> None:
        """Stage the outputs that are files, so that a bad name stops the run before the work."""
        for output in self.tool.destinationParameterDefinitions():
            name, destination = output.name(), self._named(output.name())
            if name in self.unstaged:
                continue
            is_file = (
                destination
                and not destination.startswith(TEMPORARY)
                and not PROVIDER_PREFIX.match(destination)
            )
            if output.type() == "fileDestination" and (destination or name == "OUTPUT"):
                path = Path(self.get(self.tool.parameterAsFileOutput, name))
            elif output.type() == "sink" and is_file:
                path = self._vector_file(name)
            else:
                continue
            if path.resolve() in (Path(other).resolve() for other in self.results.values()):
                message = tr("Two outputs would be saved as {}. Give each its own name. {}")
                raise OutputError(message.format(path, GEOPACKAGE_ADVICE))
            require_free([path], True, self.inputs)
            if output.type() == "sink" and len(layers_in(path)) > 1:
                message = tr("{} holds several layers, which would be lost. Choose another name. {}")
                raise OutputError(message.format(path, GEOPACKAGE_ADVICE))
            self.scratch[name] = self.staged.enter_context(
                staged_file(path, overwrite=True, inputs=self.inputs)
            )
            self.results[name] = str(path)

    def write(self, name: str, features: Features, arrival: Presentation | None = None) -> None:
        """Write a vector output with its style, if it is asked for."""
        destination, parameters, style = self._named(name), self.parameters, features.style
        if not destination:
            return
        arrival = arrival or Presentation()
        if crs := self.output_crs():
            features = features.in_crs(qgis_crs(crs), self.context.transformContext())
        if scratch := self.scratch.get(name):
            features = features.for_format(scratch.suffix.lower())
            parameters = {name: QgsProcessingOutputLayerDefinition(str(scratch))}
            parameters[name].createOptions = getattr(self.parameters[name], "createOptions", {})
        elif not destination.startswith(TEMPORARY):
            checkpoint()
            self._can_cancel = False  # a table in a database cannot be taken back, so it is finished
        sink, opened = self.tool.parameterAsSink(
            parameters, name, self.context, features.fields(), features.kind, features.crs
        )
        if sink is None:
            raise OutputError(self.tool.invalidSinkError(self.parameters, name))
        try:
            features.write(sink)
        finally:
            sip.delete(sink)  # closes the file now, also if a traceback still holds the sink
        if scratch and scratch.suffix.lower() in WITHOUT_GEOMETRY:
            style = "" if features.shape else style
        elif scratch:
            style = qml.saved_user_style(Path(self.results[name])) or style
            qml.attach(scratch, style)
        elif held := self.context.temporaryLayerStore().mapLayer(opened):
            apply_style(held, style, STYLE_CATEGORIES)  # for a script or a model, which may never load it
            set_properties(held, arrival.properties)
        elif ".gpkg|layername=" in opened:
            package, table = opened.split("|layername=")
            if not qml.saved_user_style(Path(package), table):
                qml.attach(Path(package), style, table)
        arrival = replace(arrival, style=style, earlier=self.earlier)
        if name == "OUTPUT":
            arrival = replace(arrival, warning=f"{self.caveat} {arrival.warning}".strip())
        when_loaded(self.context, self.results.setdefault(name, opened), arrival)

    def load(self, source: str, title: str, group: str, arrival: Presentation, *, place: int = 0) -> None:
        """Have a further layer loaded into the project. A higher `place` is further up."""
        hint = (
            QgsProcessingUtils.LayerHint.Raster
            if source.endswith(".tif")
            else QgsProcessingUtils.LayerHint.Vector
        )
        details = QgsProcessingContext.LayerDetails(title, self.context.project(), "", hint)
        details.forceName, details.groupName, details.layerSortKey = True, group, place
        self.context.addLayerToLoadOnCompletion(source, details)
        when_loaded(self.context, source, replace(arrival, earlier=self.earlier))

    def _named(self, name: str) -> str:
        value = self.parameters.get(name)
        if isinstance(value, QgsProcessingOutputLayerDefinition):
            value = value.sink
        if isinstance(value, QgsProperty):
            value = value.valueAsString(self.context.expressionContext())[0]
        return "" if value is None or value == NULL else str(value)

    def _vector_file(self, name: str) -> Path:
        """The name that QGIS really gives a vector file. It is told to load the file by that name."""
        asked = self.get(self.tool.parameterAsOutputLayer, name)
        if "|" in (path := Path(asked)).name:
            raise OutputError(tr("{} is not the name of a file. {}").format(path.name, GEOPACKAGE_ADVICE))
        if not QgsVectorFileWriter.driverForExtension(path.suffix):
            path = path.with_name(f"{path.name}.gpkg")
        elif path.suffix.lower() == ".shp":
            path = path.with_suffix(".shp")
        loads = self.context.layersToLoadOnCompletion()
        self.context.setLayersToLoadOnCompletion(
            {str(path) if key == asked else key: loads[key] for key in loads}
        )
        return path

    def _input_files(self) -> Iterator[Path]:
        for definition in self.tool.parameterDefinitions():
            name, kind = definition.name(), definition.type()
            if not self.parameters.get(name):
                continue
            if kind == "multilayer" and definition.layerType() == Qgis.ProcessingSourceType.File:
                yield from map(Path, self.get(self.tool.parameterAsFileList, name))
            elif kind == "multilayer":
                yield from map(file_of, self.get(self.tool.parameterAsLayerList, name))
            elif kind == "file":
                yield Path(self.get(self.tool.parameterAsFile, name))
            elif kind in ("source", "vector", "raster") and (layer := self.layer(name)) is not None:
                yield file_of(layer)


def layers_in(path: Path) -> set[str]:
    """The layers of a file that can hold several."""
    if not path.is_file() or path.suffix.lower() not in (".gpkg", ".sqlite"):
        return set()
    layers = QgsProviderRegistry.instance().querySublayers(str(path))
    return {layer.name() for layer in layers} - {"layer_styles"}
