"""The sections that a report has in place of the map and the areas, where ranges have heights."""

from ...study.analyses import Analysis
from ...study.ranges import Study
from ..labels import short_name
from ..markup import Content, tag
from . import tables

SHOWN = (
    "id",
    "period",
    "level",
    "volume_km3",
    "foot_km2",
    "z_min",
    "z_max",
    "coverage",
    "n_fixes",
    "verdict",
)
DPI = 130


def views(study: Study, fixes: bool) -> list[Content]:
    from matplotlib.figure import Figure  # slow to load, and the plane's report does without it

    from ..plots.figures import as_data_url
    from ..plots.side_views import MOST_GROUPS, draw_volumes, omitted_groups_text

    pictures: list[Content] = []
    for range_ in study.ranges[:MOST_GROUPS]:
        draw_volumes(figure := Figure(), [range_], study, fixes=fixes)
        words = f"{short_name(range_.group, 60)}, from above and from the side"
        pictures.append(tag("img", src=as_data_url(figure, DPI), alt=words, style="max-width: 100%"))
    caption = "Each volume from above, and from the side along the line from A to B. "
    return [tag("p", caption + omitted_groups_text(study.ranges), class_="facts"), *pictures]


def sizes(study: Study) -> list[Content]:
    columns = {name: kind for name, kind in study.columns.items() if name in SHOWN}
    words = "A volume is the smallest region of space that holds its level's share of the use observed."
    return tables.analysis_table(
        Analysis("volumes", "Volumes", words, "", columns), study.rows, study.area_unit
    )
