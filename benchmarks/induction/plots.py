"""The plots in the docs."""

from matplotlib.figure import Figure

from benchmarks.induction.learners import OURS


def _curves(axes, results, x, xlabel):
    for name, rows in results.groupby("learner", sort=False):
        rows = rows.sort_values(x)
        style = "o-" if name in OURS else ".--"
        axes.errorbar(rows[x], rows["accuracy"], rows["error"], fmt=style, label=name, capsize=2)
    axes.set(xlabel=xlabel, ylabel="accuracy on clean labels (%)")
    axes.legend(frameon=False)
    axes.spines[["top", "right"]].set_visible(False)


def _grid(axes, results, rows, columns, values, digits, lowest):
    grid = results.pivot_table(values, rows, columns)
    axes.imshow(grid, cmap="Blues", vmin=lowest, vmax=100, aspect="auto")
    axes.set_xticks(range(grid.shape[1]), grid.columns)
    axes.set_yticks(range(grid.shape[0]), grid.index)
    axes.set(xlabel=columns, ylabel=rows)
    for row, line in enumerate(grid.to_numpy()):
        for column, value in enumerate(line):
            colour = "white" if value > (lowest + 100) / 2 else "black"
            text = f"{value:.{digits}f}"
            axes.text(column, row, text, ha="center", va="center", color=colour, size=8)


def noise(results):
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    _curves(figure.subplots(), results, "noise", "share of training labels flipped")
    return figure


def distractors(results):
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    steady = results[~results["reverse"]]
    _grid(
        left, steady[steady["learner"] == "refine=False"], "distractors", "rho", "accuracy", 1, 80
    )
    left.set_title("refine=False: accuracy (%)")
    _curves(right, steady[steady["distractors"] == 32], "rho", "rho")
    right.set_title("32 distractors")
    return figure


def recovery(results):
    groups = results.groupby("learner", sort=False)
    figure = Figure(figsize=(2.2 * len(groups), 2.8), layout="constrained")
    for axes, (name, rows) in zip(
        figure.subplots(1, len(groups), squeeze=False)[0], groups, strict=True
    ):
        _grid(
            axes,
            rows.astype({"clauses": int, "literals": int}),
            "clauses",
            "literals",
            "exact",
            0,
            0,
        )
        axes.set_title(name)
    return figure
