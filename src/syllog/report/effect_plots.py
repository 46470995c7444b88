"""A plot of what each column's own rules add to the score."""

import math
import os
import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure, FigureBase
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from syllog.errors import SyllogError
from syllog.explain import PLAIN_TEXT, Picture, clipped, header_of
from syllog.report.colours import BLUE, CLASS_COLOURS, GREY, INK
from syllog.review import Effect, column_effects, plain
from syllog.rules import RuleSet

MAX_PLOTS = 30  # More are not read at one sight, and each takes a tenth of a second to draw.
MAX_BARS = 12
PER_ROW = 3
WIDTH, HEIGHT = 4.2, 2.5  # Of one column's plot, in inches.

Limits = tuple[float, float]


def plot_effects(
    rules: RuleSet, columns: Sequence[str] | None = None, path: str | os.PathLike[str] | None = None
) -> Figure:
    """Plot what each column's own rules add to the score, on one scale.

    Numbers and dates get a curve, with their special codes and the missing value as bars beside
    it. Categories get bars. A note names the rules on several columns, which add to what is shown.

    Parameters
    ----------
    rules : RuleSet
        The model.
    columns : sequence of str, optional
        The columns to plot. By default they are the first 30 that have a rule of their own, in
        the printed order.
    path : str or path, optional
        A .png, .svg or .pdf file in which to save the plot as well.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = plot_effects(RuleSet.parse("+2 to cost as age goes from 20 to 60"))
    >>> figure.get_suptitle()
    "What each column's own rules add to cost"
    """
    effects = column_effects(rules, columns)
    if not effects:
        raise SyllogError("there is no column to plot; give rules with conditions, and name one")
    # Unless they were asked for, columns without a rule of their own share one note.
    drawn = [x for x in effects if x.labels or columns is not None] or effects
    shown = drawn[:MAX_PLOTS] if columns is None else drawn
    across, down = min(len(shown), PER_ROW), math.ceil(len(shown) / PER_ROW)
    figure = Picture(figsize=(max(WIDTH * across, 6), HEIGHT * down + 0.8), layout="constrained")
    cells, limits = figure.subfigures(down, across, squeeze=False), shared_limits(shown)
    for cell, effect in zip(cells.flat, shown, strict=False):
        draw_effect(cell, effect, limits)
        cell.suptitle(clipped(plain(effect.name), 40), **PLAIN_TEXT, fontweight="bold")
        if effect.shared:
            note = f"Rules on several columns add to this: {', '.join(effect.shared)}"
            cell.supxlabel(textwrap.fill(note, 56, max_lines=2), **PLAIN_TEXT, color=INK)
    part = f" ({len(shown)} of {len(drawn)} columns)" if len(shown) < len(drawn) else ""
    title = f"What each column's own rules add to {_scale(rules)}{part}"
    if len(drawn) < len(effects):
        names = ", ".join(plain(x.name) for x in effects if not x.labels)
        note = clipped(f"Only in rules on several columns: {names}", 200)
        title += "\n" + textwrap.fill(note, 70)
    figure.suptitle(title, **PLAIN_TEXT).set_fontsize(11)
    if len(classes := rules.classes or ()) > 2:
        keys = [Line2D([], [], color=colour) for colour in _colours(len(classes))]
        legend = figure.legend(keys, [""] * len(keys), loc="outside lower center", ncols=2 * across)
        for text, label in zip(legend.get_texts(), classes, strict=True):
            text.set(text=clipped(plain(label), 20), **PLAIN_TEXT)
    figure.save_as(path)
    return figure


def shared_limits(effects: Sequence[Effect]) -> Limits:
    """One scale for all the plots, so that a large effect looks large."""
    parts = [x.ravel() for own in effects for x in (own.curve, own.bars) if x is not None]
    sums = np.concatenate([[0], *parts])
    margin = 0.08 * np.ptp(sums) or 1
    return sums.min() - margin, sums.max() + margin


def draw_effect(figure: FigureBase, effect: Effect, limits: Limits) -> None:
    """One column's plot, without its name."""
    if not effect.labels:
        axes = figure.subplots()
        axes.text(
            0.5, 0.5, "No rule reads this column alone.", ha="center", color=INK, **PLAIN_TEXT
        )
        axes.set_axis_off()
    elif effect.points is None:
        _bars(figure.subplots(), effect, limits, is_upright=False)
    else:
        ratios = [8, min(1 + 0.6 * len(effect.labels), 5)]
        left, right = figure.subplots(1, 2, width_ratios=ratios)
        _curve(left, effect, limits)
        _bars(right, effect, limits, is_upright=True)
        right.spines["left"].set_visible(False)
        right.tick_params(left=False, labelleft=False)


def _curve(axes: Axes, effect: Effect, limits: Limits) -> None:
    assert effect.points is not None
    assert effect.curve is not None
    points = effect.points.values
    if effect.points.is_date:
        points = points.astype("datetime64[us]")
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    for sums, colour in zip(effect.curve.T, _colours(effect.curve.shape[1]), strict=True):
        axes.plot(points, sums, color=colour, linewidth=1.8)
    axes.axhline(0, color=GREY, linewidth=0.8, zorder=1)
    axes.set_ylim(limits)
    _tidy(axes)


def _bars(axes: Axes, effect: Effect, limits: Limits, is_upright: bool) -> None:
    """A bar for each label and output. A dot at its end keeps a sum of 0 in sight."""
    labels, bars = effect.labels, effect.bars
    if len(labels) > MAX_BARS:  # The largest stay, with the missing value, in their order.
        kept = np.sort(np.argsort(-np.abs(bars[:-1]).max(axis=1), kind="stable")[: MAX_BARS - 1])
        axes.set_title(f"{MAX_BARS} of {len(labels)}", loc="right", color=INK, **PLAIN_TEXT)
        labels, bars = [labels[at] for at in (*kept, -1)], bars[[*kept, -1]]
    places, width = np.arange(len(labels)), 0.6 / bars.shape[1]
    for at, colour in enumerate(_colours(bars.shape[1])):
        middles, sums = places - 0.3 + (at + 0.5) * width, bars[:, at]
        (axes.bar if is_upright else axes.barh)(middles, sums, width, color=colour, alpha=0.55)
        axes.plot(*((middles, sums) if is_upright else (sums, middles)), ".", color=colour)
    (axes.axhline if is_upright else axes.axvline)(0, color=GREY, linewidth=0.8, zorder=1)
    _tidy(axes)
    # Few bars leave room for a second line, which a set of categories often needs.
    lines = 2 if len(labels) <= MAX_BARS // 2 else 1
    words = [textwrap.fill(clipped(label, 22 * lines), 24) for label in labels]
    ends = (-0.7, len(labels) - 0.3)
    if is_upright:
        axes.set_xticks(places, words, **PLAIN_TEXT, rotation=90 if len(labels) > 1 else 0)
        axes.set(xlim=ends, ylim=limits)
    else:
        axes.set_yticks(places, words, **PLAIN_TEXT)
        axes.set(xlim=limits, ylim=ends[::-1])


def _tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(labelsize=9, colors=INK)


def _colours(count: int) -> list[str]:
    return [CLASS_COLOURS[at % len(CLASS_COLOURS)] for at in range(count)] if count > 1 else [BLUE]


def _scale(rules: RuleSet) -> str:
    if rules.classes is None:
        target = clipped(plain(header_of(rules).target), 30)
        return f"the logarithm of {target}" if header_of(rules).multiplied else target
    if scale := header_of(rules).scale:
        return f"the points for “{clipped(plain(scale.label), 30)}”"
    if len(rules.classes) == 2:
        return f"the log-odds of “{clipped(plain(rules.positive), 30)}”"
    return "each class's score"
