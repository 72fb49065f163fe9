"""What the report says in words: the question that the ranges answer, and the methods for a paper."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import __version__
from ..core.fitting import MIN_FIXES
from ..core.histogram.estimate import Histogram
from ..core.reliability.predictive import observed
from ..core.reliability.residency import MIN_CROSSINGS, UNKNOWN
from ..methods import method_named
from ..plot.labels import outline_name
from ..study.account import REMOVED, Account
from ..study.ranges import Range, Study
from .markup import counted, in_words, short

FIEBERG = (
    "Fieberg, J. and Kochanny, C. O. (2005). Quantifying home-range overlap: the importance of the "
    "utilization distribution. Journal of Wildlife Management 69, 1346-1359."
)
GETZ = (
    "Getz, W. M. et al. (2007). LoCoH: nonparameteric kernel methods for constructing home ranges and "
    "utilization distributions. PLoS ONE 2, e207."
)
LYONS = (
    "Lyons, A. J., Turner, W. C. and Getz, W. M. (2013). Home range plus: a space-time characterization of "
    "movement over real landscapes. Movement Ecology 1, 2."
)
WAND = (
    "Wand, M. P. and Jones, M. C. (1994). Multivariate plug-in bandwidth selection. "
    "Computational Statistics 9, 97-116."
)
BY_RULE = ("auto", "plugin", "href")  # given in place of a value
IN_METRES = ("radius", "a", "bandwidth")


def question(study: Study) -> tuple[str, str]:
    """Which of the two questions the ranges answer, and what a level then means."""
    home = study.ranges[0]
    level = home.outlines[-1].level
    if home.is_predictive:
        return (
            "These ranges answer: where will the animal be, if it goes on living as it did?",
            f"They are predictive: the {level:g}% range is calibrated to hold {level:g} percent of future "
            "use, on average. They cannot foresee a migration, a dispersal or a season that was not tracked.",
        )
    meaning = (
        "They outline where its density of use reached a threshold."
        if level is None
        else f"They are observed ranges: the {level:g}% range outlines {level:g} percent of recorded use."
    )
    meaning += " They do not say where it will be: future use spills over, the more so for a short track."
    heldout = [each.outlines[-1].extras.get("heldout", np.nan) for each in study.ranges]
    if known := [value for value in heldout if np.isfinite(value)]:
        held = _spread(list(map(round, known)), " percent")
        meaning += f" Of fixes held out in blocks of time, the ranges held {held}."
    return (
        "These ranges answer: where was the animal while it was tracked?",
        f"{meaning} To plan for the future, as for a reserve, ask for predictive ranges.",
    )


def parameters_text(home: Range) -> str:
    """One group's parameters, with every digit that is needed to repeat its fit."""
    params = home.estimate.params
    return ", ".join(f"{name} = {value}{_unit(name)}" for name, value in params.items() if name != "support")


def methods_text(study: Study, account: Account, *, overlap: bool, habitat: bool) -> tuple[str, list[str]]:
    """A paragraph on what was done, and the references that it cites."""
    estimator, references = _estimator(study)
    sentences = [
        *_fixes(study, account),
        *_groups(study),
        _projection(study.ranges),
        f"We estimated {_outlines(study.ranges[0])} with levelset-geo {__version__}, using {estimator}",
        *_parameters(study),
        *_blocks_of_time(study),
        *_residency(study.ranges),
    ]
    if overlap:
        references.append(FIEBERG)
        sentences.append(
            "We measured overlap by the HR, PHR, VI, BA and UDOI indices and the Hellinger distance "
            f"({_cited(FIEBERG)})."
        )
    if habitat:
        sentences.append(
            "We measured each habitat class's share of the area and of the estimated use in each isopleth."
        )
    return " ".join(sentences), sorted(references)


def _fixes(study: Study, account: Account) -> list[str]:
    animals = counted(len({home.group.id for home in study.ranges}), "animal")
    times = [home.estimate.sample.times for home in study.ranges]
    known = [each for each in times if each is not None]
    span = ""
    if len(known) == len(times):
        ends = min(each.min() for each in known), max(each.max() for each in known)
        span = ", taken from {} to {} (UTC)".format(
            *(np.datetime64(int(end), "s").astype("M8[D]") for end in ends)
        )
    sentences = [f"We used {counted(account.used, 'fix', 'fixes')} of {animals}{span}."]
    if account.cleaning:
        sentences.append(f"We left out {in_words(account.cleaning)}.")
    if account.left_out:
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in account.left_out.items())
        sentences.append(
            f"Of {account.read:,} rows read, {account.read - account.used:,} were not used "
            f"({reasons.replace('dop', 'DOP')})."
        )
    if REMOVED in account.left_out:
        sentences.append("[Say by what rule rows were removed after reading.]")
    return sentences


def _groups(study: Study) -> list[str]:
    sentences = []
    if "period" in study.columns:
        sentences.append(
            f"Each track was split by {study.split}, giving {counted(len(study.ranges), 'range')}."
        )
    needed = [f"at least {study.min_fixes:,} fixes"] * (study.min_fixes > MIN_FIXES)
    needed += [f"fixes on at least {study.min_days:g} days"] * (study.min_days > 0)
    if needed:
        sentences.append(f"A range needed {in_words(needed)}.")
    if study.skipped:
        sentences.append(f"{counted(len(study.skipped), 'group')} gave no range.")
    return sentences


def _projection(ranges: Sequence[Range]) -> str:
    if ranges[0].frame.crs.is_local:
        return "Coordinates were taken as metres on a plane."
    centred = sum(home.frame.projection is not None for home in ranges)
    equal_area = "a Lambert azimuthal equal-area projection (WGS 84) centred on its fixes"
    if centred == len(ranges):
        return f"Each range was computed in {equal_area}."
    name = re.findall('"(.*?)"', ranges[0].frame.crs.metric_wkt or "") or ["projected"]
    own = f"Ranges were computed in the fixes' own coordinate system ({name[0]})"
    return (
        f"{own}; where that distorts by over 1% ({centred} of them), in {equal_area}."
        if centred
        else f"{own}."
    )


def _outlines(home: Range) -> str:
    names = in_words(map(outline_name, home.outlines))
    return (
        f"level sets of the density of use ({names})"
        if home.outlines[0].level is None
        else f"{names} isopleths"
    )


def _estimator(study: Study) -> tuple[str, list[str]]:
    """The form of the method that was really used, to the end of the sentence, and its references."""
    estimate = study.ranges[0].estimate
    params, references = estimate.params, list(method_named(estimate.method).citations)
    source = "; ".join(map(_cited, references))
    if estimate.method == "lch" and "smoothing" in params:
        text = (
            f"its self-tuning extension of the bias-corrected local convex hull estimator ({source}). This "
            "divides the fixes in a window by the usable area in it, fits a log-quadratic density there by "
            "local likelihood, and chooses the window's size place by place"
        )
    elif estimate.method == "lch":
        form = "a fixed radius" if "radius" in params else "the k nearest fixes in place of its fixed radius"
        text = f"the bias-corrected local convex hull estimator ({source}) with {form}"
    elif estimate.method == "locoh":
        form = "r" if "radius" in params else "a" if "a" in params else "k"
        if form != "k":
            references.append(GETZ)
            source += f"; {_cited(GETZ)}"
        text = f"local convex hulls ({form}-LoCoH; {source})"
        if any(home.estimate.params.get("s") for home in study.ranges):
            references.append(LYONS)
            text += f" with neighbours chosen by time-scaled distance (T-LoCoH; {_cited(LYONS)})"
    elif estimate.method == "histogram":
        text = f"the adaptive histogram ({source})"
        if params.get("penalty", "paper") != "paper":
            text += " with the package's own local penalty in place of the published one"
    elif estimate.method == "kde":
        text = f"a Gaussian kernel density estimate ({source})"
        references += [WAND] * (study.given.get("bandwidth", "plugin") == "plugin")
    elif estimate.method == "mcp":
        text = f"minimum convex polygons ({source}) around the fixes nearest to their mean position"
    else:
        text = f"the method {method_named(estimate.method).title} ({source})"
    return f"{text}.", references


def _parameters(study: Study) -> list[str]:
    """What the user set, and what was chosen from the data, by which rule."""
    values = defaultdict(list)
    for home in study.ranges:
        for name, value in home.estimate.params.items():
            values[name].append(value)
    values.pop("support", None)
    sentences, settings = [], []
    for name, each in values.items():
        given, value = study.given.get(name), _spread(each, _unit(name))
        if name == "penalty" and given is None:
            continue  # the default, which names the estimator's form
        if len(each) < len(study.ranges):
            value += f" in the {counted(len(each), 'range')} that needed it"
        if given is None or given in BY_RULE:
            rule = _rule(study, name)
            sentences.append(f"The parameter {name}{f', {rule},' if rule else ''} was {value}.")
        else:
            settings.append(f"{name} = {value}")
    if settings:
        sentences.insert(0, f"We set {in_words(settings)}.")
    estimates = [observed(home.estimate) for home in study.ranges]
    if cells := [float(f"{each.cell:.3g}") for each in estimates if isinstance(each, Histogram)]:
        sentences.append(f"The side of a cell was {_spread(cells, ' m')}.")
    if "support" in study.given:
        sentences.append("Ranges were confined to a polygon of the ground that the animals could reach.")
    return sentences


def _rule(study: Study, name: str) -> str:
    """How a parameter was chosen from the data, where that has a name."""
    given, method = study.given.get(name), study.ranges[0].estimate.method
    if name == "bandwidth":
        return (
            "from the reference rule (href)" if given == "href" else f"from a plug-in rule ({_cited(WAND)})"
        )
    if name == "resolution":
        return "from the known regularity" if "alpha" in study.given else "chosen by the vernier"
    if name == "s":
        return "chosen so that time decides the neighbours of about half the hulls"
    if name == "smoothing" or given == "auto":
        return "chosen on held-out fixes"
    return "the square root of the number of fixes" if (method, name) == ("locoh", "k") else ""


def _blocks_of_time(study: Study) -> list[str]:
    if study.ranges[0].is_predictive:
        sentences = [
            "The ranges are predictive: each isopleth was grown or shrunk until it held its level of the "
            "fixes in five consecutive blocks of time, each left out of the fit in turn."
        ]
    else:
        sentences = ["The ranges describe the use observed during tracking, and treat fixes as independent."]
        if "heldout" in study.columns:
            sentences.append(
                "We measured their coverage on five consecutive blocks of time, each left out in turn."
            )
    if "low_km2" in study.columns:
        sentences.append(
            "Nominal 95% intervals for area came from a half-sample bootstrap of eight blocks of time."
        )
    return sentences


def _residency(ranges: Sequence[Range]) -> list[str]:
    verdicts = Counter(home.residency.verdict for home in ranges)
    if set(verdicts) == {UNKNOWN}:
        return ["Range residency could not be checked, for want of times."]
    found = "; ".join(f"{verdict}: {count}" for verdict, count in verdicts.most_common())
    return [
        "We judged range residency from shifts of the median position over time, and from the number of "
        f"range crossings given by the variogram, of which we required {MIN_CROSSINGS} ({found})."
    ]


def _spread(values: Sequence[Any], unit: str) -> str:
    """The one value that all groups have, or the extremes and the median."""
    if not all(isinstance(value, int | float) and not isinstance(value, bool) for value in values):
        return " or ".join(dict.fromkeys(map(str, values)))
    if min(values) == max(values):
        return f"{values[0]:g}{unit}"
    low, middle, high = map(short, (min(values), statistics.median(values), max(values)))
    return f"{low} to {high}{unit}" + f" (median {middle})" * (len(values) > 2)


def _unit(parameter: str) -> str:
    return " m" if parameter in IN_METRES else ""


def _cited(reference: str) -> str:
    """A reference as the text cites it.

    >>> _cited(FIEBERG), _cited(LYONS)
    ('Fieberg and Kochanny 2005', 'Lyons et al. 2013')
    """
    authors, year = re.split(r" \((\d{4})\)", reference)[:2]
    names = re.findall(r"([\w'-]{2,}), [A-Z]\.", authors)
    many = len(names) > 2 or authors.endswith("et al.")
    return f"{names[0] + ' et al.' if many else ' and '.join(names)} {year}"
