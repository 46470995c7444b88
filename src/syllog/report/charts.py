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

Figures = dict[str, Any]  # what `syllog.review.report_figures` gives

BLUE, ORANGE, GREY, INK = "#1f6fb2", "#c2571a", "#a9b4bf", "#4a5866"
CLASS_COLOURS = (BLUE, ORANGE, "#2e8b57", "#8456b8", "#c9a000", "#d1558f", "#17a2b8", "#6b4f3a")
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


def charts(figures: Figures) -> dict[str, Markup]:
    drawings = (roc if figures["classes"] else residuals, calibration, size)
    return {draw.__name__: _svg(draw, figures) for draw in drawings}


def class_colours(figures: Figures) -> tuple[str, ...]:
    """One for each class's ROC curve, if there are several curves and enough colours."""
    return CLASS_COLOURS if 2 < len(figures["classes"]) <= len(CLASS_COLOURS) else ()


def roc(axes: Axes, figures: Figures) -> None:
    colours, width = class_colours(figures), max(3.6 / len(figures["classes"]), 0.9)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    for place, x, y in figures["roc"]:
        axes.plot(x, y, color=colours[place] if colours else BLUE, linewidth=width)
    if figures["operating_point"]:
        axes.plot(*figures["operating_point"], "o", color=ORANGE)
    axes.set(xlabel="False positive rate", ylabel="True positive rate")


def calibration(axes: Axes, figures: Figures) -> None:
    expected = [tenth["expected"] for tenth in figures["tenths"]]
    value, low, high = np.reshape([tenth["outcome"] for tenth in figures["tenths"]], (-1, 3)).T
    ends = [0, 1] if figures["classes"] else [*expected[:1], *expected[-1:]]
    axes.plot(ends, ends, color=GREY, linestyle=":")
    axes.vlines(expected, low, high, color=BLUE, linewidth=1)
    axes.plot(expected, value, "o-", color=BLUE, markersize=3.5, linewidth=1.2)
    axes.set(xlabel="Predicted", ylabel="Observed")


def residuals(axes: Axes, figures: Figures) -> None:
    for tenth in figures["tenths"]:
        at, marks = tenth["expected"], tenth["errors"]
        axes.vlines([at, at], marks[:2], marks[:2:-1], color=BLUE, linewidth=[1, 5])
        axes.plot(at, marks[2], "o", color="white", markeredgecolor=BLUE, markersize=5)
    axes.axhline(0, color=ORANGE, linewidth=1)
    axes.set(xlabel="Predicted", ylabel="Observed less predicted")


def size(axes: Axes, figures: Figures) -> None:
    axes.plot(*figures["size_curve"], "o-", color=BLUE, markersize=3, linewidth=1.2)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.set(xlabel="Rules", ylabel={0: "R²", 2: "AUC"}.get(len(figures["classes"]), "Accuracy"))


def _svg(draw: Callable[[Axes, Figures], None], figures: Figures) -> Markup:
    with _DRAWING, style.context(["default", _STYLE | {"svg.hashsalt": draw.__name__}]):
        figure, text = Figure(figsize=(3.5, 2.9), layout="constrained"), io.StringIO()
        draw(figure.subplots(), figures)
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    # Inside HTML the namespaces are implied, and the numbered ids would repeat from chart to chart.
    svg = text.getvalue()
    return Markup(
        re.sub(r' xmlns(:xlink)?="[^"]*"|(?<=<g) id="[^"]*"', "", svg[svg.index("<svg") :])
    )
