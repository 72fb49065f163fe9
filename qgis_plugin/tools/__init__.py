"""The Processing tools. Each method and each analysis of the library's tables gets its own."""

from levelset_geo.hosting import ANALYSES, METHODS

from .analyses import FURTHER_OUTPUTS, AnalysisTool, Population, Report
from .base import Tool
from .fixes import CleanFixes, ExampleStudy, ImportFixes, Tracks
from .printing import PrintMaps
from .ranges import HomeRange, LevelSet, MethodTool
from .saving import SaveStudy
from .selection import ResourceSelection
from .updating import UpdateStudy
from .volumes import VolumesTool

OWN_TOOLS = {"population": Population, "rsf": ResourceSelection}


def every_tool() -> list[Tool]:
    """In the order of the menu."""
    within_others = {"candidates", *(name for names in FURTHER_OUTPUTS.values() for name in names)}
    return [
        HomeRange(),
        ExampleStudy(),
        ImportFixes(),
        CleanFixes(),
        Tracks(),
        SaveStudy(),
        UpdateStudy(),
        *map(MethodTool, METHODS.values()),
        LevelSet(),
        VolumesTool(),
        *(
            OWN_TOOLS.get(name, AnalysisTool)(analysis)
            for name, analysis in ANALYSES.items()
            if name not in within_others and analysis.code
        ),
        Report(),
        PrintMaps(),
    ]
