"""An explanation as a picture: bars that lead from the base to the score."""

import os
import textwrap
from itertools import accumulate

from matplotlib.figure import Figure

from syllog.explain.one_row.explanation import Explanation
from syllog.explain.picture import PLAIN_TEXT, Picture, clipped

MAX_BARS = 12
LINE_WIDTH, MAX_LINES = 70, 4  # of a rule's text, which is enough for a count of eight conditions
RAISES, LOWERS, INK = "#c2571a", "#1f6fb2", "#33404d"


def waterfall(explanation: Explanation, path: str | os.PathLike[str] | None) -> Figure:
    figure = _draw(explanation)
    figure.save_as(path)
    return figure


def _draw(explanation: Explanation) -> Picture:
    shown, rest = explanation.contributions[:MAX_BARS], explanation.contributions[MAX_BARS:]
    steps = [("base", explanation.base)]
    for part in shown:
        lines = (f"{part.code}: {part.condition}", part.here)
        steps.append(("\n".join(_wrapped(line) for line in lines if line), part.amount))
    if rest:
        steps.append((f"{len(rest)} more", sum(part.amount for part in rest)))
    labels, amounts = zip(*steps, ("score", explanation.score), strict=True)
    ends = list(accumulate(amounts[:-1]))
    colours = [INK, *(RAISES if amount > 0 else LOWERS for amount in amounts[1:-1]), INK]

    height = 0.15 * max(3, *(label.count("\n") + 2 for label in labels))  # of each bar, in inches
    figure = Picture(figsize=(10, 1.2 + height * len(labels)), layout="constrained")
    axes, places = figure.subplots(), range(len(labels))
    bars = axes.barh(places, amounts, 0.6, [0, *ends[:-1], 0], color=colours)
    axes.bar_label(bars, [*map(explanation.spell, amounts)], padding=3, **PLAIN_TEXT)
    axes.vlines(ends, places[:-1], places[1:], color="0.6", linewidth=0.7, zorder=0)
    turn = ""
    if explanation.boundary is not None:
        axes.axvline(explanation.boundary, color=INK, linestyle=":", linewidth=1)
        parts = ("the decision turns at the dotted line", clipped(explanation.decision_rule))
        turn = f"\n({': '.join(filter(None, parts))})"
    axes.set_yticks(places, labels, **PLAIN_TEXT)
    axes.set_title(clipped(explanation.headline), **PLAIN_TEXT).set_fontsize(11)
    axes.set_xlabel(clipped(explanation.scale) + turn, **PLAIN_TEXT)
    axes.use_sticky_edges = False
    axes.margins(x=0.16, y=0.02)
    axes.invert_yaxis()
    axes.tick_params(left=False, labelsize=9)
    axes.spines[["top", "right", "left"]].set_visible(False)
    return figure


def _wrapped(text: str) -> str:
    shown = clipped(text, LINE_WIDTH * MAX_LINES)
    return textwrap.fill(shown, LINE_WIDTH, break_on_hyphens=False)
