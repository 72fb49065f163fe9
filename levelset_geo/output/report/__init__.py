"""The report of a study: one page that works offline, and does not tell where the animals are."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import shapely

from ... import __version__
from ...core.work import in_steps, meanwhile
from ...study.analyses import ANALYSES, Analysis, Row, RowsWithNotes, asked_for, notes_on
from ...study.analyses.diagnostics import area_curves
from ...study.grouping.groups import Group
from ...study.ranges import Range, Study
from ...study.units import AreaUnit
from ..daylight import follows_the_sun
from ..interactive import map_element, search_form
from ..labels import estimator_titles, format_count, is_doubtful, join_with_and, outline_text
from ..markup import Content, Element, page, tag
from ..sheets import Patch, patches, private_sheet
from ..theme import MapTheme
from . import results, selection, tables, volumes
from .drawings import area_chart, small_map, variogram_chart
from .prose import animals_text, methods_text, parameters_text, question

DOTS, ALL_DOTS = 1500, 60_000  # the most fixes on one small map, and on all together
LARGE_GROUPS, LARGE_FIXES = 20, 50_000  # beyond them, refitting for area curves would take too long
OVERLAP_GROUPS, OVERLAP_PAIRS = 500, 1500  # beyond them, overlap is computed only on request
MOST_CARDS = 6  # that are shown without a box to scroll in
# The analyses that describe outlines and densities, and tell neither the number nor the times of the fixes.
TIMELESS = (
    "overlap",
    "habitat",
    "compare",
    "regress",
    "population",
    "corridors",
    "representation",
    "sites",
    "slices",
)

Sections = dict[str, tuple[str, list[Content]]]  # the title and the content of each, by its anchor


class Report:
    """A report as it is made. Its `draft` needs no analysis, and so can be made while those run."""

    def __init__(self, study: Study, fixes: bool = True) -> None:
        """Without `fixes`, the page holds only the outlines."""
        self.study, self.fixes = study, fixes
        self.is_short = follows_the_sun((study.of_animals or study).ranges)
        self.drafted: Sections = {}
        self.found: dict[str, Sequence[Row]] = {}
        self.asked: set[str] = set()

    @cached_property
    def surroundings(self) -> Sequence[list[Patch]]:
        return patches(self.study.ranges)

    def draft(self) -> None:
        """Make the map, the areas and the diagnostics."""
        given = self.study, self.surroundings
        self.drafted = _short_report_sections(*given) if self.is_short else _sections(*given, self.fixes)

    def add(self, analyses: Mapping[str, Sequence[Row]]) -> None:
        """Take the rows of each analysis, by name. Those that every run has, and overlap, are computed."""
        study, self.asked = self.study, set(analyses)
        usual = list(asked_for({}, study))
        usual += ["overlap"] * ("overlap" not in analyses and _can_afford_overlap(study, self.surroundings))
        self.found = {name: ANALYSES[name].rows(study) for name in usual if name not in analyses}
        self.found |= analyses

    def html(self) -> str:
        study, drafted, found = self.study, self.drafted, self.found
        if self.is_short:
            opening, sections = (
                _short_report_opening(study),
                drafted | _analyses(study, _timeless(study, found)),
            )
        else:
            others = _analyses(study, {name: rows for name, rows in found.items() if name not in drafted})
            # What was asked for comes before the long sections that every report has.
            usual = {"diagnostics", *asked_for({}, study), *(found.keys() - self.asked)}
            ordered = sorted((drafted | others).items(), key=lambda section: section[0] in usual)
            opening, sections = _opening(study), dict(ordered) | {"rows": ("Rows", tables.rows(study))}
        # The overlap that every report shows is no part of the study's methods, unless it was asked for.
        done = {name: rows for name, rows in found.items() if name != "overlap" or name in self.asked}
        return _page(study, opening, sections | {"methods": _methods(study, done, bare=self.is_short)})


def report_html(study: Study, analyses: Mapping[str, Sequence[Row]], *, fixes: bool = True) -> str:
    """The whole page, with a section for each analysis. Where the sun divided the fixes, it is short."""
    report = Report(study, fixes)
    with meanwhile(report.draft):
        report.add(analyses)
    return report.html()


def _page(study: Study, opening: Sequence[Content], sections: Sections) -> str:
    links = [tag("a", title, href=f"#{name}") for name, (title, _) in sections.items()]
    shown = [tag("section", tag("h2", title), *parts, id=name) for name, (title, parts) in sections.items()]
    footer = (
        f"Written by levelset-geo {__version__}. This file holds no coordinates, and makes no network "
        "request. Someone who knows the landscape may still recognise a range by its shape."
    )
    body = [
        tag("header", tag("h1", "Home-range report"), *opening),
        tag(
            "nav",
            tag("div", *links, class_="links"),
            search_form(study.ranges),
            tag("p", id="filtered", role="status"),
        ),
        tag("main", *shown),
        tag("footer", footer, class_="facts"),
    ]
    return page("Home-range report", body, parts=("page", "map", "report"))


def _sections(study: Study, surroundings: Sequence[list[Patch]], fixes: bool) -> Sections:
    is_flat = study.settings.z is None
    return {
        "map": (
            "Map",
            _map(study, surroundings, fixes) + ([] if is_flat else volumes.views(study, fixes)),
        ),
        "areas": ("Areas", tables.areas(study)) if is_flat else ("Volumes", volumes.sizes(study)),
        **_animals(study),
        "diagnostics": ("Diagnostics", _diagnostics(study, surroundings, fixes)),
    }


def _animals(study: Study) -> Sections:
    return {"animals": ("Animals", tables.animals(study))} if study.trait_columns else {}


def _short_report_sections(study: Study, surroundings: Sequence[list[Patch]]) -> Sections:
    """Only what is listed here is shown, so that a new figure or note elsewhere cannot tell the latitude."""
    is_flat = study.settings.z is None
    return {
        "map": (
            "Map",
            _map(study, surroundings, False) + ([] if is_flat else volumes.views(study, False)),
        ),
        "areas": ("Areas" if is_flat else "Volumes", tables.sizes_without_counts(study)),
        **_animals(study),
    }


def _timeless(study: Study, found: Mapping[str, Sequence[Row]]) -> dict[str, RowsWithNotes]:
    """The analyses of a short report, without their notes and their counts of fixes."""
    timeless = {
        name: RowsWithNotes(({**row, "n_fixes": None} for row in found[name]), [])
        for name in TIMELESS
        if name in found
    }
    for rows in timeless.values():
        rows.area_unit = study.area_unit
    return timeless


def _short_report_opening(study: Study) -> list[Content]:
    why = (
        "These fixes were taken or divided by day and night, so their numbers and times would tell where on "
        "the Earth they are. This report leaves out the fixes, their dates, the diagnostics and the notes. "
        "Read those in account.txt, diagnostics.csv and summary.csv, in the folder of results."
    )
    asked, meaning = question(study, bare=True)
    return [
        tag("p", f"{animals_text(study)} · {estimator_titles(study.ranges)}", class_="facts"),
        tag("p", tag("strong", asked), " ", meaning, class_="question"),
        tag("ul", *_doubts(study), tag("li", why), class_="cautions"),
    ]


def _doubts(study: Study) -> list[Element]:
    """Links to the ranges that may not be home ranges, and to the groups that gave none."""
    cautions = []
    if verdicts := Counter(range_.residency.verdict for range_ in study.ranges if is_doubtful(range_)):
        kinds = join_with_and(f"{count} {verdict}" for verdict, count in verdicts.items())
        share = f"{verdicts.total()} of {format_count(len(study.ranges), 'outline')}"
        cautions.append((f"{share} may not be a home range: {kinds}.", "doubts"))
    if study.skipped:
        cautions.append((f"{format_count(len(study.skipped), 'group')} gave no range.", "skipped"))
    return [tag("li", tag("a", text, href=f"#{place}")) for text, place in cautions]


def _can_afford_overlap(study: Study, surroundings: Sequence[list[Patch]]) -> bool:
    """Whether there are isopleths with the animal or the period in common, and not too many that meet."""
    groups = [range_.group for range_ in study.ranges]
    animals, periods = {group.id for group in groups}, {group.period for group in groups}
    if (
        study.settings.thresholds
        or study.settings.z is not None
        or len(groups) > OVERLAP_GROUPS
        or len(animals) == len(periods) == len(groups)
    ):
        return False
    near = [patch for own in surroundings for patch in own]
    boxes = [shapely.box(*patch.box.ravel()) for patch in near]
    meeting = [(near[i], near[j]) for i, j in shapely.STRtree(boxes).query(boxes).T if i < j]
    pairs = {(a.range_.group, b.range_.group) for a, b in meeting if a.site == b.site}
    return sum(a.id == b.id or a.period == b.period for a, b in pairs) <= OVERLAP_PAIRS


def _opening(study: Study) -> list[Content]:
    ranges, account = study.ranges, study.account
    facts = [animals_text(study)]
    if "period" in study.columns:
        facts += [format_count(len(ranges), "range")]
    facts += [format_count(account.used, "fix", "fixes"), estimator_titles(ranges)]
    items = _doubts(study)
    if account.notes:
        words = f"See {format_count(len(account.notes), 'note')} on the fixes."
        items.append(tag("li", tag("a", words, href="#rows")))
    items += [tag("li", note.public) for note in study.general_notes]
    asked, meaning = question(study)
    return [
        tag("p", " · ".join(facts), class_="facts"),
        tag("p", tag("strong", asked), " ", meaning, class_="question"),
        tag("ul", *items, class_="cautions") if items else None,
    ]


def _map(study: Study, surroundings: Sequence[list[Patch]], fixes: bool) -> list[Content]:
    sheet = private_sheet([patch for own in surroundings for patch in own])
    guide = "The map has no coordinates, so that it does not give away where the animals are."
    if sheet.frames:
        guide += " Frames are sites that lie far apart, set side by side at one scale."
    return [
        tag("p", guide, class_="facts"),
        map_element(study.ranges, sheet, MapTheme.of(study), fixes=fixes),
    ]


def _diagnostics(study: Study, surroundings: Sequence[list[Patch]], fixes: bool) -> list[Content]:
    ranges, curves = study.ranges, defaultdict(list)
    is_large = len(ranges) > LARGE_GROUPS or study.account.used > LARGE_FIXES
    has_curves = not (study.settings.thresholds or study.is_population) and study.settings.z is None
    for row in area_curves(study, convex=is_large) if has_curves else []:
        curves[Group.of_row(row)].append(row)
    dots = max(1, min(DOTS, ALL_DOTS // len(ranges))) if fixes else 0
    cards = []
    for range_, own in zip(in_steps(ranges), surroundings, strict=True):
        variogram, growth = range_.residency.variogram, curves[range_.group]
        pictures = [
            small_map(range_, private_sheet(own), dots),
            variogram_chart(variogram, study.area_unit) if variogram else None,
            area_chart(range_, growth, is_large, study.area_unit) if growth else None,
        ]
        cards.append(_card(range_, pictures, study.area_unit))
    guide = (
        "Any fixes give an outline. It is a home range only if the animal keeps to one area and was tracked "
        "long enough to show it. Then the variogram (blue, with the fitted model in orange) levels off near "
        "the dashed line, and the area stops growing as the days add up. An area that is marked as observed, "
        "or as a convex polygon's, shows only that growth: it is not the size of a long-run range."
    )
    listed = tables.listing(tag("div", *cards), tables.BY_ANIMAL, is_long=len(cards) > MOST_CARDS)
    return [tag("p", guide), *tables.doubts(study), tag("h3", "Each range"), listed]


def _card(range_: Range, pictures: Sequence[Content], unit: AreaUnit) -> Element:
    fixes = format_count(len(range_.estimate.sample), "fix", "fixes")
    facts = [*(outline_text(each, unit) for each in range_.outlines), fixes, parameters_text(range_)]
    notes = [note.public for note in range_.notes if note.kind not in ("verdict", "blank")]
    return tag(
        "article",
        tag("h3", tables.name(range_.group), " ", tables.verdict(range_)),
        *(tag("p", text) for text in (range_.residency.message, *notes)),
        tag("div", *pictures, class_="pictures"),
        tag("p", " · ".join(filter(None, facts)), class_="facts"),
        data_about=tables.about([range_.group]),
    )


def _analyses(study: Study, found: Mapping[str, Sequence[Row]]) -> Sections:
    return {
        name: (analysis.title, _analysis(study, analysis, found[name]))
        for name, analysis in ANALYSES.items()
        if found.get(name) or (name in found and analysis.empty)
    }


def _analysis(study: Study, analysis: Analysis, rows: Sequence[Row]) -> list[Content]:
    analysis, unit = replace(analysis, columns=analysis.columns_of(study)), study.area_unit
    if not rows:
        return [tag("p", analysis.empty)]
    is_overlap = "shared_km2" in analysis.columns
    intro, *table = tables.overlap(rows, unit) if is_overlap else tables.analysis_table(analysis, rows, unit)
    notes = [tag("li", note.public) for note in notes_on(rows)]
    cautions = tag("ul", *notes, class_="cautions") if notes else None
    said = [
        tag("li", each) for words in (results, selection) for each in words.sentences(analysis.name, rows)
    ]
    figure = _figure(analysis, rows) if analysis.figure else None
    return [cautions, intro, figure, tag("ul", *said) if said else None, *table]


def _figure(analysis: Analysis, rows: Sequence[Row]) -> Element:
    from matplotlib.figure import Figure

    from ..plots.figures import as_data_url, draw_analysis

    mapped = list({row["range_"].group: row["range_"] for row in rows if "range_" in row}.values())
    if mapped and max(map(len, patches(mapped))) > 1:
        why = (
            "The map is withheld, since it would show far sites at their true distance. It is in the folder."
        )
        return tag("p", why, class_="facts")
    draw_analysis(
        figure := Figure(), replace(analysis, figure=analysis.public_figure or analysis.figure), rows
    )
    source, width = as_data_url(figure, 192), round(96 * figure.get_figwidth())
    return tag("img", src=source, alt=analysis.title, width=width, class_="figure")


def _methods(
    study: Study, found: Mapping[str, Sequence[Row]], bare: bool = False
) -> tuple[str, list[Content]]:
    done = {name: found[name] for name in ANALYSES if found.get(name)}
    text, references = methods_text(study, done, bare=bare)
    return "Methods", [
        tag("p", text, id="paragraph"),
        tag("h3", "References"),
        tag("ul", *(tag("li", reference) for reference in references), class_="references"),
    ]
