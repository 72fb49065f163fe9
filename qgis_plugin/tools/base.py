"""What every tool shares: its declarations, progress and Cancel, errors, and outputs that appear whole."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from qgis.core import (
    NULL,
    Qgis,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSource,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFeatureSink,
    QgsProperty,
)
from qgis.PyQt import sip

from levelset_geo.core.work import report, working
from levelset_geo.errors import Cancelled, InputError, LevelsetError, OutputError
from levelset_geo.io.staging import staged_file
from levelset_geo.study.account import Account

from ..layers.styles import Style, when_loaded
from ..layers.writing import Table
from .listed import Listed

TABLE = Qgis.ProcessingSourceType.Vector
OPTION = re.compile(r"(\w+)= \(--[\w-]+\)")  # as the library's messages spell one
PROVIDER_PREFIX = re.compile(r"\w{2,}:")  # as in "memory:" or "ogr:dbname=", but not "C:"


class Tool(Listed):
    """A subclass declares its parameters in `declare` and does its work in `perform`."""

    def declare(self) -> None:
        raise NotImplementedError

    def perform(self, run: "Run") -> None:
        raise NotImplementedError

    def add(
        self, parameter: QgsProcessingParameterDefinition, help: str = "", advanced: bool = False
    ) -> None:
        parameter.setHelp(help)
        if advanced:
            parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Advanced)
        self.addParameter(parameter)

    def add_layer(
        self,
        name: str,
        label: str,
        kind: Qgis.ProcessingSourceType,
        help: str,
        *,
        optional: bool = False,
        by_default: bool = False,
    ) -> None:
        """Declare a vector output. The dialog skips an optional one, unless it is made `by_default`."""
        self.add(
            QgsProcessingParameterFeatureSink(name, label, kind, None, optional, by_default or not optional),
            help,
        )

    def reworded(self, message: str) -> str:
        """Name an option as the dialog does. One that this tool lacks belongs to the import tool."""

        def label(match: re.Match[str]) -> str:
            own = self.parameterDefinition(match[1].upper())
            return f"'{own.description()}' ({own.name()})" if own else "it in Import tracking files"

        return OPTION.sub(label, message)

    def initAlgorithm(self, configuration: Any = None) -> None:
        self.declare()

    def validateInputCrs(self, parameters: Any, context: QgsProcessingContext) -> bool:
        return True  # every layer is brought to the fixes' CRS

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        run = Run(self, parameters, context, feedback)
        earlier = set(context.layersToLoadOnCompletion())
        try:
            with working(run.advance), run.staged:
                self.perform(run)
                report(1)
        except LevelsetError as error:
            loads = context.layersToLoadOnCompletion()
            context.setLayersToLoadOnCompletion({key: loads[key] for key in earlier})
            raise QgsProcessingException(self.reworded(str(error))) from None
        return run.results


class Run:
    """One run of a tool. Files that it writes move into place together, when all has gone well."""

    def __init__(
        self,
        tool: Tool,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> None:
        self.tool, self.parameters, self.context, self.feedback = tool, parameters, context, feedback
        self.staged = ExitStack()
        self.results: dict[str, Any] = {}
        self._can_cancel = True

    def advance(self, share: float) -> None:
        if self._can_cancel and self.feedback.isCanceled():
            raise Cancelled("Cancelled. Nothing was written.")
        self.feedback.setProgress(100 * share)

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

    def source(self, name: str) -> QgsProcessingFeatureSource:
        source = self.get(self.tool.parameterAsSource, name)
        if source is None:
            raise InputError(self.tool.invalidSourceError(self.parameters, name))
        return source

    def log_account(self, account: Account) -> None:
        """Log what was read, and what was left out of each animal's rows."""
        each = [
            f"{animal or 'No id'}: {Account({animal: counts}).summary}"
            for animal, counts in account.counts.items()
            if len(account.counts) > 1
        ]
        for line in [*account.sources, *each, account.summary]:
            self.feedback.pushInfo(line)

    def warn(self, message: str) -> None:
        self.feedback.pushWarning(self.tool.reworded(message))

    def has(self, name: str) -> bool:
        """Whether an optional layer is given, or an optional output asked for."""
        return bool(self._named(name))

    def write(self, name: str, table: Table, style: Style | None = None) -> None:
        """Write a vector output, if it is asked for."""
        destination = self._named(name)
        if not destination:
            return
        parameters, final = self.parameters, ""
        if Path(destination).suffix and not PROVIDER_PREFIX.match(destination) and "|" not in destination:
            final = self.get(self.tool.parameterAsOutputLayer, name)
            table = table.for_format(Path(final).suffix.lower())
            scratch = self.staged.enter_context(staged_file(Path(final), overwrite=True))
            parameters = {name: QgsProcessingOutputLayerDefinition(str(scratch))}
            parameters[name].createOptions = getattr(self.parameters[name], "createOptions", {})
        elif not destination.startswith(("memory:", "TEMPORARY_OUTPUT")):
            report(0)
            self._can_cancel = False  # a table in a database cannot be taken back, so it is finished
        sink, opened = self.tool.parameterAsSink(
            parameters, name, self.context, table.fields(), table.kind, table.crs
        )
        if sink is None:
            raise OutputError(self.tool.invalidSinkError(self.parameters, name))
        try:
            table.write(sink)
        finally:
            sip.delete(sink)  # closes the file now, also if a traceback still holds the sink
        self.results[name] = final or opened
        when_loaded(self.context, self.results[name], style)

    def _named(self, name: str) -> str:
        value = self.parameters.get(name)
        if isinstance(value, QgsProcessingOutputLayerDefinition):
            value = value.sink
        if isinstance(value, QgsProperty):
            value = value.valueAsString(self.context.expressionContext())[0]
        return "" if value is None or value == NULL else str(value)
