"""The report's charts, as SVG. They hold no text of the user's."""

import io
import re
from collections.abc import Callable
from threading import Lock
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from syllog.review import FEWEST_ROWS, Sample, size_curve

BLUE, ORANGE, GREY, INK = "#1f6fb2", "#c2571a", "#a9b4bf", "#4a5866"
CLASS_COLOURS = (BLUE, ORANGE, "#2e8b57", "#8456b8", "#c9a000", "#d1558f", "#17a2b8", "#6b4f3a")
CURVE_POINTS = 200
_DRAWING = Lock()  # A style belongs to the whole process, so threads set and restore it in turn.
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


def class_colours(sample: Sample) -> tuple[str, ...]:
    """One for each class's ROC curve, if there are several curves and enough colours."""
    return CLASS_COLOURS if 2 < sample.n_classes <= len(CLASS_COLOURS) else ()


def roc(axes: Axes, sample: Sample) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    for place in [sample.focus] if sample.n_classes == 2 else range(sample.n_classes):
        own = sample.truth == place
        if own.any() and not own.all():
            level = np.unique(-sample.proba[:, place], return_inverse=True)[1]
            x, y = (np.bincount(level + 1, sample.weight * side).cumsum() for side in (~own, own))
            x, y = x / x[-1], y / y[-1]
            kept = np.unique(np.searchsorted(x + y, np.linspace(0, 2, CURVE_POINTS)))
            colour = (class_colours(sample) or [BLUE] * sample.n_classes)[place]
            axes.plot(x[kept], y[kept], color=colour, linewidth=max(3.6 / sample.n_classes, 0.9))
    if sample.n_classes == 2:
        rates = [
            sample.mean(sample.decision == sample.focus, sample.outcome == k, fewest=1)
            for k in (0, 1)
        ]
        if rates[0] and rates[1]:
            axes.plot(rates[0].value, rates[1].value, "o", color=ORANGE)
    axes.set(xlabel="False positive rate", ylabel="True positive rate")


def calibration(axes: Axes, sample: Sample) -> None:
    expected, groups = _tenths(sample)
    value, low, high = np.reshape([sample.mean(sample.outcome, x) for x in groups], (-1, 3)).T
    ends = [0, 1] if sample.n_classes else [*expected[:1], *expected[-1:]]
    axes.plot(ends, ends, color=GREY, linestyle=":")
    axes.vlines(expected, low, high, color=BLUE, linewidth=1)
    axes.plot(expected, value, "o-", color=BLUE, markersize=3.5, linewidth=1.2)
    axes.set(xlabel="Predicted", ylabel="Observed")


def residuals(axes: Axes, sample: Sample) -> None:
    (expected, groups), errors = _tenths(sample), sample.outcome - sample.expected
    for at, rows in zip(expected, groups, strict=True):
        marks = _blurred_quantiles(errors[rows], sample.weight[rows], [0.1, 0.25, 0.5, 0.75, 0.9])
        axes.vlines([at, at], marks[:2], marks[:2:-1], color=BLUE, linewidth=[1, 5])
        axes.plot(at, marks[2], "o", color="white", markeredgecolor=BLUE, markersize=5)
    axes.axhline(0, color=ORANGE, linewidth=1)
    axes.set(xlabel="Predicted", ylabel="Observed less predicted")


def size(axes: Axes, sample: Sample) -> None:
    axes.plot(*size_curve(sample), "o-", color=BLUE, markersize=3, linewidth=1.2)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.set(xlabel="Rules", ylabel={0: "R²", 2: "AUC"}.get(sample.n_classes, "Accuracy"))


def _blurred_quantiles(
    values: NDArray[Any], weight: NDArray[Any], shares: list[float]
) -> NDArray[Any]:
    """The mean of the few values around each quantile, which by itself would be one row's."""
    order = np.argsort(values)
    places = np.searchsorted(weight[order].cumsum() / weight.sum(), shares)
    starts = np.clip(places - FEWEST_ROWS // 2, 0, len(values) - FEWEST_ROWS)
    return np.array([values[order[start : start + FEWEST_ROWS]].mean() for start in starts])


def _tenths(sample: Sample) -> tuple[list[float], list[NDArray[Any]]]:
    """The mean prediction and the rows of each tenth, or of fewer parts where rows are few."""
    parts = min(len(sample.truth) // (2 * FEWEST_ROWS), 10)
    edges = np.quantile(sample.expected, np.arange(1, parts) / parts, method="lower")
    tenth = np.searchsorted(edges, sample.expected)
    groups = [tenth == at for at in np.flatnonzero(np.bincount(tenth) >= FEWEST_ROWS)]
    return [np.average(sample.expected[x], weights=sample.weight[x]) for x in groups], groups


def _svg(draw: Callable[[Axes, Sample], None], sample: Sample) -> Markup:
    with _DRAWING, style.context(["default", _STYLE | {"svg.hashsalt": draw.__name__}]):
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
