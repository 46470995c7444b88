"""Each rule's bounds and each predicate's spread, over the epochs of training."""

import math
import os
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from syllog.atomic import atomic_path
from syllog.vision import Trace

MAX_PANELS = 60  # Of rules, and again of predicates.
_COLUMNS = 5


def plot_training(trace: Trace, path: str | os.PathLike[str]) -> None:
    """Write a picture in the format that the path's suffix names."""
    names = trace.rule_names[:MAX_PANELS], trace.predicate_names[:MAX_PANELS]
    heights = [1.6 * math.ceil(len(part) / _COLUMNS) + 0.5 for part in names]
    figure = Figure(figsize=(2.7 * _COLUMNS, sum(heights)), layout="constrained")
    halves = figure.add_gridspec(2, height_ratios=heights)
    top, bottom = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
    top.suptitle("Rules: mean lower and upper bound on held-out images, by epoch")
    bottom.suptitle("Predicates: median, middle half, middle 90% and range on held-out images")
    epochs = np.arange(1, len(trace.accuracy) + 1)
    for axes, bounds in zip(_panels(top, names[0]), trace.rules.permute(1, 2, 0), strict=False):
        axes.fill_between(epochs, *bounds.numpy(), color="C0", alpha=0.3)
        axes.plot(epochs, bounds.T.numpy(), ".-", color="C0", linewidth=1, markersize=2)
        axes.set_ylim(bottom=0)
    for axes, spread in zip(
        _panels(bottom, names[1]), trace.predicates.permute(1, 2, 0), strict=False
    ):
        for depth in range(len(spread) // 2):
            axes.fill_between(epochs, *spread[[depth, -1 - depth]].numpy(), color="C2", alpha=0.2)
        axes.plot(epochs, spread[len(spread) // 2].numpy(), ".-", color="C2", markersize=2)
        axes.set_ylim(0, 1)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=90)


def _panels(figure: SubFigure, titles: tuple[str, ...]) -> list[Axes]:
    grid, panels = figure.add_gridspec(max(math.ceil(len(titles) / _COLUMNS), 1), _COLUMNS), []
    for at, title in enumerate(titles):
        axes = figure.add_subplot(grid[at])
        axes.set_title(textwrap.fill(title, 38, max_lines=3), fontsize=8, parse_math=False)
        axes.tick_params(labelsize=7)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
        axes.yaxis.set_major_locator(MaxNLocator(2))
        panels.append(axes)
    return panels
