"""When fixes can be read in several ways, the user picks among the candidate columns."""

from collections.abc import Callable
from typing import Any

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QGridLayout,
    QLabel,
    QRadioButton,
    QVBoxLayout,
    QWidget,
)

from levelset_geo.hosting import Question

from .resources import TITLE, tr
from .tools.base import Tool


class QuestionDialog(QDialog):
    """Shows each answer with its sample values. OK hands the parameters of the chosen one to `apply`."""

    def __init__(
        self, parent: QWidget, tool: Tool, question: Question, apply: Callable[[dict[str, Any]], object]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(TITLE)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(80 * self.fontMetrics().averageCharWidth())
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        self.ok = buttons.button(QDialogButtonBox.StandardButton.Ok)
        self.ok.setEnabled(False)  # nothing is chosen for the user
        self.choices: dict[QRadioButton, dict[str, Any]] = {}
        rows, words = QGridLayout(), {"file": tr("One animal"), "none": tr("Pool them")}
        rows.setColumnStretch(1, 1)
        for row, (answer, parameters) in enumerate(tool.answers_to(question)):
            columns = ", ".join(answer.options.values())
            choice = QRadioButton(words.get(columns, columns).replace("&", "&&"))
            choice.toggled.connect(lambda: self.ok.setEnabled(True))
            self.choices[choice] = parameters
            rows.addWidget(choice, row, 0)
            rows.addWidget(_plain_label(f"{answer.meaning[:1].upper()}{answer.meaning[1:]}."), row, 1)
        column = QVBoxLayout(self)
        column.setSpacing(12)
        column.addWidget(_plain_label(question.doubt))
        column.addLayout(rows)
        column.addWidget(buttons)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.accepted.connect(lambda: apply(next(v for box, v in self.choices.items() if box.isChecked())))


def _plain_label(text: str) -> QLabel:
    return QLabel(text, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
