"""The report's charts, as SVG. matplotlib escapes the user's text in them."""

import io
import re
import warnings
from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from syllog.report import effect_plots
from syllog.report.colours import BLUE, CLASS_COLOURS, GREY, INK, ORANGE

Figures = dict[str, Any]  # what `syllog.review.report_figures` gives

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
    errors = ratios if figures["sample"].header.multiplied else residuals
    drawings = (
        roc if figures["classes"] else survival if figures["survival"] else errors,
        calibration,
        size,
        *([precision] if figures["alerts"] else []),
    )
    return {
        draw.__name__: _svg(partial(_on_axes, draw, figures), draw.__name__, (3.5, 2.9))
        for draw in drawings
    }


def effect_charts(figures: Figures) -> dict[str, Markup]:
    """By name, the plot of each of the most important columns that has rules of its own."""
    effects = [figures["effects"][column["name"]] for column in figures["columns"]]
    effects = [effect for effect in effects if effect.labels][: effect_plots.MAX_PLOTS]
    draw = partial(effect_plots.draw_effect, limits=effect_plots.shared_limits(effects))
    return {
        effect.name: _svg(partial(draw, effect=effect), f"effect {at}", (4.6, 1.9))
        for at, effect in enumerate(effects)
    }


def class_colours(figures: Figures) -> tuple[str, ...]:
    """One for each class's ROC curve, if there are several curves and enough colours."""
    if figures["survival"]:  # Its curves are those of the bands of risk.
        return CLASS_COLOURS
    return CLASS_COLOURS if 2 < len(figures["classes"]) <= len(CLASS_COLOURS) else ()


def roc(axes: Axes, figures: Figures) -> None:
    colours, width = class_colours(figures), max(3.6 / len(figures["classes"]), 0.9)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    for place, x, y in figures["roc"]:
        axes.plot(x, y, color=colours[place] if colours else BLUE, linewidth=width)
    if figures["operating_point"]:
        axes.plot(*figures["operating_point"], "o", color=ORANGE)
    axes.set(xlabel="False positive rate", ylabel="True positive rate")


def survival(axes: Axes, figures: Figures) -> None:
    for band, colour in zip(figures["survival"]["bands"], CLASS_COLOURS, strict=False):
        time, value, low, high = np.transpose([(0, 1, 1, 1), *band["observed"]])
        axes.fill_between(time, low, high, color=colour, alpha=0.15, linewidth=0)
        axes.plot(time, value, "o-", color=colour, markersize=2.5, linewidth=1.2)
        axes.plot(*band["predicted"], color=colour, linestyle="--", linewidth=1)
    axes.axvline(figures["survival"]["horizon"], color=GREY, linestyle=":")
    axes.set(xlabel="Time", ylabel="Share without the event")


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


def ratios(axes: Axes, figures: Figures) -> None:
    for place, tenth in enumerate(figures["tenths"], 1):
        value, low, high = np.divide(tenth["outcome"], tenth["expected"])
        axes.vlines(place, max(low, 0), high, color=BLUE, linewidth=1)
        axes.plot(place, value, "o", color=BLUE, markersize=3.5)
    axes.axhline(1, color=ORANGE, linewidth=1)
    axes.xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1))
    axes.set(xlabel="From the lowest predictions to the highest", ylabel="Actual over expected")


def precision(axes: Axes, figures: Figures) -> None:
    points = [point for point in figures["alerts"]["curve"] if point["precision"]]
    shares = [point["share"] for point in points]
    value, low, high = np.reshape([point["precision"] for point in points], (-1, 3)).T
    axes.axhline(figures["overall"].value, color=GREY, linestyle=":")
    axes.vlines(shares, low, high, color=BLUE, linewidth=1)
    axes.plot(shares, value, "o-", color=BLUE, markersize=3.5, linewidth=1.2)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="Share of rows flagged", ylabel="Precision", xlim=(0, None), ylim=(0, None))


def size(axes: Axes, figures: Figures) -> None:
    axes.plot(*figures["size_curve"], "o-", color=BLUE, markersize=3, linewidth=1.2)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    explained = "Deviance explained" if figures["sample"].header.multiplied else "R²"
    explained = "Concordance" if figures["survival"] else explained
    axes.set(
        xlabel="Size", ylabel={0: explained, 2: "AUC"}.get(len(figures["classes"]), "Accuracy")
    )


def _on_axes(draw: Callable[[Axes, Figures], None], figures: Figures, figure: Figure) -> None:
    draw(figure.subplots(), figures)


def _svg(draw: Callable[[Figure], None], name: str, inches: tuple[float, float]) -> Markup:
    own_style: list[Any] = ["default", _STYLE | {"svg.hashsalt": name}]
    with _DRAWING, style.context(own_style), warnings.catch_warnings():
        # The browser draws the text in its own fonts, so it is no loss if matplotlib's lack a sign.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure, text = Figure(figsize=inches, layout="constrained"), io.StringIO()
        draw(figure)
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    # Inside HTML the namespaces are implied, and the numbered ids would repeat from chart to chart.
    svg = text.getvalue()
    return Markup(
        re.sub(r' xmlns(:xlink)?="[^"]*"|(?<=<g) id="[^"]*"', "", svg[svg.index("<svg") :])
    )
