"""The plot of time and memory against the number of fixes."""

from .processes import METHODS, fit
from .sections import sizes_of


def draw(options, path):
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter

    figure = Figure(figsize=(12, 6.5), layout="constrained")
    panels = figure.subplots(2, len(options.shapes), sharex=True, sharey="row", squeeze=False)
    for column, shape in zip(panels.T, options.shapes, strict=True):
        for name, marker in zip(METHODS, "osv^<DPX.", strict=True):
            sizes = sizes_of(name, shape, options)
            style = {"baseline": {"color": "black", "ls": "--"}, "lch": {"lw": 3, "zorder": 3}}.get(name, {})
            for panel, key in zip(column, ("seconds", "mb"), strict=True):
                values = [fit(name, shape, count, None)[key] for count in sizes]
                panel.loglog(sizes, values, marker=marker, ms=5, label=name, **style)
                panel.grid(True, color="0.9")
        column[0].set_title(shape)
        column[1].set_xlabel("Fixes")
        column[1].tick_params("x", labelsize=9)
    panels[1, 0].yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
    for panel, label in zip(panels[:, 0], ("Seconds for four isopleths", "Peak memory (MB)"), strict=True):
        panel.set_ylabel(label)
        panel.yaxis.set_major_formatter("{x:,g}")
        panel.xaxis.set_major_formatter("{x:,.0f}")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=110)
