"""The report's charts, as SVG. They hold no text of the user's."""

import io
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from syllog.report.rule_figures import size_curve
from syllog.report.sample import Sample

BLUE, ORANGE, GREY, INK = "#1f6fb2", "#c2571a", "#a9b4bf", "#4a5866"
CURVE_POINTS = 200
_STYLE = {
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#edf0f3",
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "xtick.color": INK,
    "ytick.color": INK,
}


def charts(sample: Sample) -> dict[str, Markup]:
    drawings = (roc, calibration, size) if sample.n_classes else (residuals, calibration, size)
    return {draw.__name__: _svg(draw, sample) for draw in drawings}


def roc(axes: Axes, sample: Sample) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    for place in [sample.focus] if sample.n_classes == 2 else range(sample.n_classes):
        own = sample.truth == place
        if own.any() and not own.all():
            level = np.unique(-sample.proba[:, place], return_inverse=True)[1]
            x, y = (np.bincount(level + 1, sample.weight * side).cumsum() for side in (~own, own))
            x, y = x / x[-1], y / y[-1]
            kept = np.unique(np.searchsorted(x + y, np.linspace(0, 2, CURVE_POINTS)))
            axes.plot(x[kept], y[kept], color=BLUE, linewidth=max(3.6 / sample.n_classes, 0.7))
    if sample.n_classes == 2:
        rates = [sample.mean(sample.decision == sample.focus, sample.outcome == k) for k in (0, 1)]
        if rates[0] and rates[1]:
            axes.plot(rates[0].value, rates[1].value, "o", color=ORANGE)
    axes.set(xlabel="False positive rate", ylabel="True positive rate")


def calibration(axes: Axes, sample: Sample) -> None:
    expected, (value, low, high) = map(np.transpose, zip(*_tenths(sample), strict=True))
    ends = [0, 1] if sample.n_classes else [expected.min(), expected.max()]
    axes.plot(ends, ends, color=GREY, linestyle=":")
    axes.vlines(expected, low, high, color=BLUE, linewidth=1)
    axes.plot(expected, value, "o-", color=BLUE, markersize=3.5, linewidth=1.2)
    axes.set(xlabel="Predicted", ylabel="Observed")


def residuals(axes: Axes, sample: Sample) -> None:
    rows = np.random.default_rng(0).permutation(len(sample.truth))[:1000]
    errors = (sample.outcome - sample.expected)[rows]
    axes.plot(sample.expected[rows], errors, ".", color=BLUE, alpha=0.35, markeredgewidth=0)
    axes.axhline(0, color=ORANGE, linewidth=1)
    axes.set(xlabel="Predicted", ylabel="Observed less predicted")


def size(axes: Axes, sample: Sample) -> None:
    axes.plot(*size_curve(sample), "o-", color=BLUE, markersize=3, linewidth=1.2)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.set(xlabel="Rules", ylabel={0: "R²", 2: "AUC"}.get(sample.n_classes, "Accuracy"))


def _tenths(sample: Sample) -> Iterator[tuple[float, Any]]:
    edges = np.quantile(sample.expected, np.arange(1, 10) / 10, method="lower")
    tenth = np.searchsorted(edges, sample.expected)
    for rows in (tenth == at for at in np.unique(tenth)):
        yield (
            np.average(sample.expected, weights=sample.weight * rows),
            sample.mean(sample.outcome, rows),
        )


def _svg(draw: Callable[[Axes, Sample], None], sample: Sample) -> Markup:
    with style.context(["default", _STYLE | {"svg.hashsalt": draw.__name__}]):
        figure, text = Figure(figsize=(3.5, 2.9), layout="constrained"), io.StringIO()
        draw(figure.subplots(), sample)
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    # Inside HTML the namespaces are implied, and the numbered ids would repeat from chart to chart.
    svg = text.getvalue()
    return Markup(
        re.sub(r' xmlns(:xlink)?="[^"]*"|(?<=<g) id="[^"]*"', "", svg[svg.index("<svg") :])
    )
