"""The interactive map: its controls, and the data that web/map.js hands to Leaflet."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ..core.arrays import Integers, Points
from ..core.tracks.residency import JOURNEY
from ..core.work import in_steps
from ..io.staging import staged_file
from ..study.analyses import Row
from ..study.grouping.periods import as_text
from ..study.ranges import Range
from .backdrop import Backdrop
from .backdrop.basemaps import Basemap, require_mercator
from .backdrop.web import Layers, delta_encode
from .daylight import DAY, follows_the_sun
from .framing import Site, joined, main_corners, main_extent, site_title, sites_of
from .labels import estimator_titles, is_doubtful, outline_name, outline_text
from .markup import Element, page, tag, to_html
from .sheets import MapSheet, box_of, patches, placed_extent, private_sheet, web_sheet
from .theme import MapTheme, fill_opacity

MOST_DOTS = 300_000  # in the whole page, beside
FARTHEST = 50  # the fixes of each group that are drawn whatever else is left out
STEPS = 10_000  # a group's coordinates are whole numbers, at least this many across its range
FIFTH_DECIMAL = 1e-5  # of a degree; about a metre


@dataclass(frozen=True)
class InteractiveMap:
    """A map that a notebook shows, and that can be saved. `HomeRanges.explore` makes it.

    Attributes
    ----------
    html : str
        The whole page.
    """

    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the page.

        Parameters
        ----------
        path : path
            An .html file.
        overwrite : bool
            Replace the file if it exists.
        """
        with staged_file(Path(path).expanduser(), overwrite=overwrite) as scratch:
            scratch.write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        style = "width:100%;height:560px;border:1px solid #ccd"
        return to_html(
            tag("iframe", title="Home ranges", sandbox="allow-scripts", srcdoc=self.html, style=style)
        )


def interactive_map(
    ranges: Sequence[Range],
    theme: MapTheme,
    *,
    fixes: bool = True,
    backdrop: Backdrop | None = None,
    basemap: Basemap | None = None,
    tables: Mapping[str, Sequence[Row]] | None = None,
) -> InteractiveMap:
    """Draw all ranges on one map, over a layer for each class in the `tables` of analyses.

    Without a `backdrop` the page is for sharing: it has no coordinates, and no layers.
    """
    sheet = web_sheet(ranges) if backdrop else private_sheet([*chain(*patches(ranges))])
    if basemap:
        require_mercator(sheet)
    header = tag(
        "header",
        tag("h1", "Home ranges"),
        tag(
            "p", estimator_titles(ranges) + ". The map has no coordinates." * sheet.is_private, class_="facts"
        ),
        search_form(ranges),
        tag("p", id="filtered", role="status"),
    )
    sites, more = [], {}
    if backdrop:
        sites, layers = sites_of(ranges), Layers(sheet, ranges[0].plane)
        coasts = layers.coasts(joined(sites)) if backdrop.coasts and not basemap else None
        has_journeys = any(range_.residency.verdict == JOURNEY for range_ in ranges)
        found = [
            coasts,
            *layers.of_backdrop(backdrop, sites),
            *layers.of_analyses(tables or {}, theme.area_unit, has_journeys),
        ]
        more = {"layers": list(filter(None, found)), "basemap": basemap and basemap._asdict()}
    body = [header, map_element(ranges, sheet, theme, fixes=fixes, sites=sites, more=more)]
    parts = ("page", "map", *["layers"] * bool(backdrop))
    return InteractiveMap(page("Home ranges", body, parts=parts, tiles=basemap is not None))


def search_form(ranges: Sequence[Range]) -> Element:
    """The controls that narrow a whole page to some ranges."""
    verdicts = sorted({range_.residency.verdict for range_ in ranges})
    verdicts[:0] = ["in doubt"] * any(is_doubtful(range_) for range_ in ranges)
    what = "Find an animal" if ranges[0].group.period is None else "Animal or period"
    if classes := [column for column, value in ranges[0].traits.items() if isinstance(value, str)]:
        what = f"{'Animal' if ranges[0].group.period is None else 'Animal, period'} or {classes[0]}"
    options = [tag("option", "Any verdict", value=""), *(tag("option", each) for each in verdicts)]
    return tag(
        "div",
        tag("input", id="find", type="search", placeholder=what, aria_label=what, autocomplete="off"),
        tag("select", *options, id="verdict", aria_label="Verdict", autocomplete="off"),
        class_="search",
        role="search",
    )


def map_element(
    ranges: Sequence[Range],
    sheet: MapSheet,
    theme: MapTheme,
    *,
    fixes: bool,
    sites: Sequence[Site] = (),
    more: Mapping[str, Any] | None = None,
) -> Element:
    """The map, its list of ranges, and its data. Only a map with coordinates has `sites` and `more` data."""
    stride = math.ceil(sum(len(range_.estimate.sample) for range_ in ranges) / MOST_DOTS)
    outlines_only = sheet.is_private and follows_the_sun(ranges)
    fixes = fixes and not outlines_only
    groups = [
        _group_data(range_, sheet, theme, stride if fixes else 0, outlines_only)
        for range_ in in_steps(ranges, 0.15)
    ]
    data = {
        "groups": groups,
        "fillOpacity": fill_opacity(len(ranges[0].outlines)),
        "inDegrees": sheet.in_degrees,
        "isPrivate": sheet.is_private,
        "frames": [box.round().tolist() for box in sheet.frames],
        **(more or {}),
    }
    index = {range_.group: at for at, range_ in enumerate(ranges)}
    if sites:
        data["sites"] = [[index[each.group] for each in site.ranges] for site in sites if len(sites) > 1]
    framed = joined(sites or sites_of(ranges))
    main = {each.group: own for each, own in zip(framed.ranges, framed.corners, strict=True)}
    for range_, group in zip(ranges, groups, strict=True):
        group["isStray"] = range_.group not in main
        corners = main_corners(range_) if group["isStray"] else main[range_.group]
        group["main"] = delta_encode(box_of(sheet.place(range_, corners)) / group["step"])

    def menu(id: str, label: str, options: Mapping[Any, str]) -> Element:
        entries = (tag("option", words, value=value) for value, words in options.items())
        return tag("select", *entries, id=id, aria_label=label, autocomplete="off")

    menus = []
    if len(sites) > 1:
        menus.append(menu("site", "Site", {"": "All sites", **dict(enumerate(map(site_title, sites)))}))
    if theme.periods:
        menus.append(menu("colour", "Colours", {by: f"Colour by {by}" for by in ("animal", "period")}))

    def switch(label: str, **attributes: str) -> Element:
        return tag(
            "label", tag("input", type="checkbox", checked="", autocomplete="off", **attributes), label
        )

    layers = [switch(outline_name(outline), class_="level") for outline in ranges[0].outlines]
    dates = [
        tag("label", end, tag("input", type="date", id=end.lower(), autocomplete="off"))
        for end in ("From", "To")
    ]
    has_times = fixes and any(len(group["fixes"]["seconds"]) for group in groups)
    controls = tag(
        "div",
        tag("div", *layers, switch("Fixes", id="fixes") if fixes else None),
        tag("div", *dates, role="group", aria_label="Dates of the fixes (UTC)") if has_times else None,
        tag(
            "div",
            tag("button", "Zoom to ranges", id="to-ranges"),
            tag("button", "Zoom to all fixes", id="to-fixes") if fixes else None,
        ),
        tag("div", *menus) if menus else None,
        switch("All listed", id="all"),
        class_="controls",
    )
    text = json.dumps(data, separators=(",", ":"), default=np.ndarray.tolist)
    text = text.replace("<", "\\u003c")  # so that no name ends the script
    return tag(
        "div",
        tag("div", id="canvas", role="application", aria_label="Map of the home ranges"),
        tag(
            "aside",
            controls,
            tag("ul", id="groups"),
            tag("ul", id="layers") if more else None,
            tag("p", id="drawn", class_="facts"),
        ),
        tag("script", text, id="data", type="application/json"),
        class_="map",
    )


def _group_data(
    range_: Range, sheet: MapSheet, theme: MapTheme, stride: int, outlines_only: bool
) -> dict[str, Any]:
    size = float(np.ptp(placed_extent(range_, sheet), axis=0).max())
    step = 10.0 ** math.floor(math.log10(size / STEPS))
    if not sheet.is_private:
        step = min(step, FIFTH_DECIMAL if sheet.in_degrees else 1.0)

    def steps(xy: Points) -> Integers:
        return delta_encode(sheet.place(range_, xy) / step if len(xy) else xy)

    outlines = []
    for outline in range_.outlines:
        rings = shapely.get_rings(shapely.get_parts(shapely.segmentize(outline.polygon, 50_000)))
        outlines.append(
            {
                "text": outline_text(outline, theme.area_unit),
                **({} if outlines_only else {"coverage": round(outline.coverage, 1)}),
                "ringSizes": shapely.get_num_coordinates(rings).tolist(),
                "steps": steps(shapely.get_coordinates(rings)),
            }
        )
    group: dict[str, Any] = {
        "id": range_.group.id,
        "period": range_.group.period,
        "colour": theme.animals[range_.group.id],
        "verdict": range_.residency.verdict,
        "isDoubtful": is_doubtful(range_),
        "step": step,
        "outlines": outlines,
    }
    if traits := {name: as_text(value) for name, value in range_.traits.items() if value is not None}:
        group["traits"] = list(traits.items())
    if range_.group.period is not None:
        group["periodColour"] = theme.periods[range_.group.period]
    if not outlines_only:
        group |= {"message": range_.residency.message, "count": len(range_.estimate.sample)}
    if stride:
        sample = range_.estimate.sample
        drawable = np.isfinite(sheet.place(range_, sample.xy)[:, 0])
        rows = _rows_to_draw(range_, np.flatnonzero(drawable), stride)
        seconds = sample.seconds if sample.timed.any() else np.full(len(sample), np.nan)
        if sheet.is_private:  # when an animal wakes tells sunrise, and the order of its fixes tells when
            seconds = np.floor(seconds / DAY) * DAY
            rows = rows[np.lexsort((*sample.xy[rows].T, seconds[rows]))]
        timed = rows[sample.timed[rows]]
        needs_degrees = sheet.projection is not None and not sheet.is_private
        lonlat = range_.plane.to_lonlat(sample.xy[rows]) if needs_degrees else np.empty((0, 2))
        group["fixes"] = {
            "steps": steps(sample.xy[rows]),
            "seconds": delta_encode(seconds[timed]) if len(timed) else [],
            "degrees": delta_encode(lonlat / FIFTH_DECIMAL),
            "withheld": int((~drawable).sum()),
        }
    return group


def _rows_to_draw(range_: Range, rows: Integers, stride: int) -> Integers:
    """Every `stride`-th row and the farthest ones, in the order of time. Any without one come last."""
    sample = range_.estimate.sample
    if sample.timed.any():
        rows = rows[np.argsort(sample.seconds[rows], kind="stable")]
    kept = np.arange(len(rows)) % stride == 0
    kept[np.argsort(-np.hypot(*(sample.xy[rows] - main_extent(range_).mean(axis=0)).T))[:FARTHEST]] = True
    return rows[kept]
