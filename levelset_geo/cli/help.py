"""The help of a command with many options: a first page for most people, and the rest by topic."""

from typing import Any

import click

from ..methods import METHODS
from ..study.settings import COLONIES, GROUPS, HEIGHTS, MAIN, RELIABILITY

READING, CLEANING, METHOD, EXPERT = "Reading", "Cleaning", "Method parameters", "Expert parameters"
ANALYSES, OUTPUT, CORES = "Analyses", "Output", "Cores and clusters"

# Each topic's summary, and the sections of options that it lists.
TOPICS = {
    "reading": ("Columns, dates, sheets and sensors.", [READING]),
    "cleaning": ("Deployments, dates, DOP, speed, thinning and exclusions.", [CLEANING]),
    "methods": ("Estimators, their parameters, weights and error.", [MAIN, METHOD, EXPERT]),
    "periods": ("Seasons, years, stays and journeys.", [GROUPS]),
    "colonies": ("Nests, dens and excluded areas.", [COLONIES]),
    "heights": ("Volumes from heights or depths.", [HEIGHTS]),
    "uncertainty": ("Intervals and cross-validation.", [RELIABILITY]),
    "analyses": ("Overlap, habitat, comparisons and populations.", [ANALYSES]),
    "output": ("Formats, rasters, maps and cores.", [OUTPUT, CORES]),
}
ALL = "all"

# The options of the first page, each in a few words.
FIRST_PAGE = {
    "folder": "The folder to write to.",
    "settings": "Repeat a run from its settings.toml.",
    "levels": "The percents of use to outline (default: 50 95).",
    "method": f"{', '.join(METHODS)}.",
    "by": "Split by year, month, season, daynight or phase.",
    "support": "A polygon that no range leaves, such as an island.",
    "crs": "The CRS of the fixes, if they are not lon/lat.",
    "id": "The column that names the animal.",
    "time": "The column of times.",
    "timezone": "The zone of times that state none (default: UTC).",
    "deployments": "A table of collar, animal, start and end.",
    "compare": "Compare mean areas by a column, such as sex.",
    "overlap": "Measure the overlap of each pair.",
    "report": "Write report.html, with a Methods paragraph.",
    "format": "gpkg (default), shp, geojson, kml or parquet.",
    "overwrite": "Replace the results of an earlier run.",
}


class SectionedOption(click.Option):
    """An option that is listed under a heading."""

    def __init__(self, *arguments: Any, section: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.section = section


def sections_of(command: click.Command, context: click.Context) -> dict[str, list[tuple[str, str]]]:
    """The full help of each option, by its heading."""
    sections: dict[str, list[tuple[str, str]]] = {MAIN: []}
    for option in command.get_params(context):
        if isinstance(option, click.Option) and (record := option.get_help_record(context)):
            sections.setdefault(getattr(option, "section", MAIN), []).append(record)
    return sections


def topics_of(command: click.Command, context: click.Context) -> dict[str, str]:
    """The topics under which a command has options, with their summaries."""
    present = sections_of(command, context).keys()
    topics = {name: summary for name, (summary, sections) in TOPICS.items() if present & sections}
    return topics | {ALL: "Every option."}


def topic_page(command: click.Command, context: click.Context, topic: str) -> str:
    formatter = context.make_formatter()
    for heading, records in sections_of(command, context).items():
        if topic == ALL or heading in TOPICS[topic][1]:
            with formatter.section(heading):
                formatter.write_dl(records, col_max=24)
    return formatter.getvalue().rstrip("\n")


def write_first_page(command: click.Command, context: click.Context, formatter: click.HelpFormatter) -> None:
    records = {option.name: option.get_help_record(context) for option in command.params}
    with formatter.section("Common options"):
        formatter.write_dl(
            [(record[0], text) for name, text in FIRST_PAGE.items() if (record := records.get(name))]
        )
    with formatter.section(f"More options, with {context.command_path} --help TOPIC"):
        formatter.write_dl(list(topics_of(command, context).items()))
