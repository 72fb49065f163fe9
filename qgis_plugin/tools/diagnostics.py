"""The tool that asks whether each animal has a home range at all."""

from levelset_geo.core.work import stage
from levelset_geo.study.analyses import diagnostics
from levelset_geo.study.analyses.use import columns_for

from ..layers.writing import Table
from .base import TABLE, Run
from .study import StudyTool


class Diagnostics(StudyTool):
    def declare(self) -> None:
        self.declare_fixes()
        self.declare_levels()
        self.declare_method()
        self.declare_groups()
        self.add_layer(
            "OUTPUT",
            "Verdicts",
            TABLE,
            "For each animal: resident, migrating or dispersing, or tracked too briefly, and how many "
            "times it crossed its range.",
        )
        self.add_layer(
            "VARIOGRAM",
            "Variogram",
            TABLE,
            "How far apart fixes are, by the days between them. A resident's curve levels off.",
            optional=True,
        )
        self.add_layer(
            "AREA_CURVE",
            "Area against tracking time",
            TABLE,
            "The area of the range as the days add up. A resident's stops growing.",
            optional=True,
        )

    def perform(self, run: Run) -> None:
        ranges = self.estimate(run, 0.2, levels=self.levels(run), needs_times=True).study.ranges
        for name, rows_of, columns, start, end in (
            ("OUTPUT", diagnostics.verdict_rows, diagnostics.VERDICT_COLUMNS, 0.2, 0.25),
            ("VARIOGRAM", diagnostics.variogram_rows, diagnostics.VARIOGRAM_COLUMNS, 0.25, 0.3),
            ("AREA_CURVE", diagnostics.area_curve_rows, diagnostics.AREA_CURVE_COLUMNS, 0.3, 1),
        ):
            if run.has(name):
                with stage(start, end):
                    run.write(name, Table.of_rows(rows_of(ranges), columns_for(columns, ranges)))
