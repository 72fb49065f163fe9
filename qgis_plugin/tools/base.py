"""What every tool shares: how the Toolbox lists it, its help, and how it spells an option in a message."""

from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFeatureSink,
)
from qgis.PyQt.QtCore import QObject, pyqtSignal
from qgis.PyQt.QtGui import QIcon

from levelset_geo.hosting import (
    CLEANING,
    READING,
    Answer,
    LevelsetError,
    Named,
    Question,
    message_text,
    working,
)

from ..layers.loading import offer_file_links
from ..resources import icon_path, manual_url, tr
from .run import Run

GROUPS = {
    "start": tr("Get started"),
    "study": tr("Study the ranges"),
    "methods": tr("Other methods"),
    "expert": tr("Expert"),
}
# The seldom-used tools, whichever group they would otherwise be in.
EXPERT = ("longrun", "lch", "histogram", "levelset", "volumes", "models", "visits", "cleanfixes", "tracks")
TAGS = tr("home range,animal,wildlife,gps,collar,telemetry,tracking")
DOCUMENT_SUFFIXES = (".pdf", ".html", ".png", ".svg")  # results that are no layers
LAYER_TYPES = {
    "": Qgis.ProcessingSourceType.Vector,
    "points": Qgis.ProcessingSourceType.VectorPoint,
    "lines": Qgis.ProcessingSourceType.VectorLine,
    "polygons": Qgis.ProcessingSourceType.VectorPolygon,
}


class _Questions(QObject):
    """Carries a run's question from its thread to the window, where there is one."""

    asked = pyqtSignal(str, object)  # the tool's name, and the `Question`


questions = _Questions()


@dataclass(frozen=True)
class ToolInfo:
    name: str  # the id after "levelset:", which users' models and scripts depend on
    title: str
    group: str
    what: str
    when: str = ""
    tags: str = ""  # further words to search by, with commas between
    citations: tuple[str, ...] = ()
    page: str = "qgis"  # of the manual


class Tool(QgsProcessingAlgorithm):
    """A subclass says what it is `about`, declares its parameters in `declare`, and works in `perform`."""

    about: ToolInfo
    spells_names = True  # whether a message gives a parameter's name for scripts, after its label

    def __init__(self, *entry: Any) -> None:
        super().__init__()
        self.files: list[Path] = []  # that the run wrote
        self.entry = entry  # of the library's tables, for a tool that is made from one

    def declare(self) -> None:
        raise NotImplementedError

    def prepare_run(self, run: Run) -> None:
        """Take what is needed of layers, which only the thread that owns them may touch."""

    def perform(self, run: Run) -> None:
        raise NotImplementedError

    def add(self, parameter: QgsProcessingParameterDefinition, help: str, advanced: bool = False) -> None:
        parameter.setHelp(help)
        if advanced:
            parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Advanced)
        self.addParameter(parameter)

    def add_layer(
        self, name: str, label: str, shape: str, help: str, *, optional: bool = False, made: bool = True
    ) -> None:
        """Declare a vector output. The dialog skips an optional one that is not `made` by default."""
        self.add(
            QgsProcessingParameterFeatureSink(name, label, LAYER_TYPES[shape], None, optional, made), help
        )

    def words(self, message: Any) -> str:
        """An error or a note, with each option named as the dialog names it."""
        if not isinstance(message, Question):
            return message_text(message.parts, self._spell)
        lines = [message.doubt]
        for answer, given in self.answers_to(message):
            boxes = (f"{self._spell(Named(name))} = {value!r}" for name, value in given.items())
            lines.append(f"{tr(' and ').join(boxes)}: {answer.meaning}.")
        return "\n".join(lines)

    def answers_to(self, question: Question) -> list[tuple[Answer, dict[str, Any]]]:
        """The answers that this tool's parameters can give, each with those parameters."""
        each = ((answer, self.parameters_for(answer)) for answer in question.answers)
        return [
            (answer, given) for answer, given in each if given and all(map(self.parameterDefinition, given))
        ]

    def parameters_for(self, answer: Answer) -> dict[str, Any]:
        """The parameters that stand for an answer's options."""
        return {name.upper(): value for name, value in answer.options.items()}

    def _spell(self, option: Named) -> str:
        name = option.name.upper()
        if own := self.parameterDefinition(name) or self.parameterDefinition(f"{name}_FIELD"):
            return f"'{own.description()}'" + f" ({own.name()})" * self.spells_names
        for tool, options in ((tr("Clean fixes"), CLEANING), (tr("Import tracking files"), READING)):
            for other in options:
                if other.name == option.name:
                    return tr("'{}' in the tool {}").format(tr(other.label), tool)
        return option.name

    def createInstance(self) -> "Tool":
        return type(self)(*self.entry)

    def name(self) -> str:
        return self.about.name

    def displayName(self) -> str:
        return self.about.title

    def groupId(self) -> str:
        return "expert" if self.name() in EXPERT else self.about.group

    def group(self) -> str:
        return GROUPS[self.groupId()]

    def tags(self) -> list[str]:
        return list(filter(None, f"{TAGS},{self.about.tags}".split(",")))

    def icon(self) -> QIcon:
        return QIcon(self.svgIconPath())

    def svgIconPath(self) -> str:
        return icon_path(self.about.name)

    def helpUrl(self) -> str:
        return manual_url(self.about.page)

    def shortDescription(self) -> str:
        return self.about.what

    def shortHelpString(self) -> str:
        """What it does, when to choose it, what each parameter changes, and what to cite."""
        kinds = Qgis.ProcessingParameterFlag
        shown = (each for each in self.parameterDefinitions() if not each.flags() & kinds.Hidden)
        parameters = sorted(shown, key=lambda each: bool(each.flags() & kinds.Advanced))
        entries = [
            (tr("When to choose it"), self.about.when),
            *((parameter.description(), parameter.help()) for parameter in parameters),
            *((tr("Cite"), citation) for citation in self.about.citations),
        ]
        lines = [f"<b>{escape(head, False)}</b>: {escape(text, False)}" for head, text in entries if text]
        return "\n".join([escape(self.about.what, False), *lines])

    def initAlgorithm(self, configuration: Any = None) -> None:
        self.declare()

    def validateInputCrs(self, parameters: Any, context: QgsProcessingContext) -> bool:
        return True  # every layer is brought to the fixes' CRS

    def prepareAlgorithm(self, parameters: Any, context: QgsProcessingContext, feedback: Any) -> bool:
        self.current = Run(self, parameters, context, feedback)
        self.refusal: LevelsetError | None = None  # QGIS would hide its message if it were raised here
        try:
            self.prepare_run(self.current)
        except LevelsetError as error:
            self.refusal = error
        return True

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        run = self.current
        del self.current
        run.parameters, run.context, run.feedback = parameters, context, feedback  # this thread's own
        earlier = set(context.layersToLoadOnCompletion())
        try:
            with run.staged, working(run.advance):
                if self.refusal:
                    raise self.refusal
                run.reserve_files()
                self.perform(run)
        except LevelsetError as error:
            loads = context.layersToLoadOnCompletion()
            context.setLayersToLoadOnCompletion({key: loads[key] for key in earlier})
            if isinstance(error, Question) and self.answers_to(error):
                questions.asked.emit(self.name(), error)
            raise QgsProcessingException(self.words(error)) from None
        self.files = [Path(run.results[name]) for name in run.scratch]
        return run.results

    def postProcessAlgorithm(self, context: QgsProcessingContext, feedback: Any) -> dict[str, Any]:
        offer_file_links([path for path in self.files if path.suffix.lower() in DOCUMENT_SUFFIXES])
        return {}
