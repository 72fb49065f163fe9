"""The tool that counts the visits to each of LoCoH's hulls."""

from qgis.core import Qgis, QgsProcessingParameterNumber

from levelset_geo.core.work import stage
from levelset_geo.study.analyses.use import columns_for
from levelset_geo.study.analyses.visits import COLUMNS, visit_rows
from levelset_geo.study.settings import VISIT_GAP

from ..layers import styles
from ..layers.writing import Table
from . import settings
from .base import Run
from .study import StudyTool


class Visits(StudyTool):
    def declare(self) -> None:
        self.declare_fixes()
        hours = Qgis.ProcessingNumberParameterType.Double
        self.add(
            QgsProcessingParameterNumber("VISIT_GAP", VISIT_GAP.label, hours, 12, minValue=0),
            "This many hours away end a visit. Choose several times the interval between fixes.",
        )
        self.declare_method()
        self.declare_groups()
        self.add_layer(
            "OUTPUT",
            "Visits",
            Qgis.ProcessingSourceType.VectorPoint,
            "A point for each fix, with the number of visits to its hull and the mean fixes per visit.",
        )

    def perform(self, run: Run) -> None:
        gap = settings.given(run, VISIT_GAP)
        found = self.estimate(run, 0.4, needs_times=True)
        with stage(0.4, 0.8):
            rows = visit_rows(found.study.ranges, gap)
        with stage(0.8, 1):
            table = Table.of_rows(
                rows, columns_for(COLUMNS, found.study.ranges), found.crs, Qgis.WkbType.Point
            )
            run.write("OUTPUT", table, styles.visits)
