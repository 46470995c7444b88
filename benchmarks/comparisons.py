"""The printed tables that set learners side by side on the public data."""

import pandas as pd
from scipy.stats import gmean

from benchmarks.measure import FEW_ROWS
from benchmarks.reporting import show_frame


def by_group(tables):
    groups = {}
    for data in tables:
        has_many = data.task == "multiclass" and data.y.nunique() > 10
        groups.setdefault("many classes" if has_many else data.task, []).append(data)
    return sorted(groups.items())


def table_means(results, *figures):
    """For each figure, a frame of tables by learners, with the learners in the order given."""
    learners = results["learner"].unique()
    grouped = results.groupby(["table", "learner"])
    return [grouped[figure].mean().unstack()[learners] for figure in figures]


def formatted(figures, form):
    return figures.map(form.format, na_action="ignore")


def overall(figures, form):
    """Each learner's mean. It is blank if a table was skipped, since it would not compare."""
    return formatted(figures.mean(skipna=False), form)


def show(title, cells, footer=()):
    rows = pd.DataFrame({f"**{name}**": row for name, row in dict(footer).items()}).T
    show_frame(title, pd.concat([cells, rows]).fillna(""))


def beside(first, second):
    return first.astype("string") + " (" + second.astype("string") + ")"


def strategies_taken(results):
    own = results[results["learner"] == "syllog"]
    return own.groupby("table")["strategy"].agg(lambda names: ", ".join(sorted(set(names))))


def accuracy(runner):
    learners = ["syllog", "release", "EBM", "XGBoost", "RuleFit", "FIGS", "logistic"]
    for group, tables in by_group(runner.tables):
        results = runner.results("accuracy", learners, tables)
        score, size, seconds = table_means(results, "score", "size", "seconds")
        cells = beside(formatted(score, "{:.3f}"), formatted(seconds, "{:.2f}"))
        cells["syllog's size"] = formatted(size["syllog"], "{:.0f}")
        cells["strategy"] = strategies_taken(results)
        relative = seconds.div(seconds["syllog"], axis=0)
        footer = {
            "mean R²" if group == "regression" else "mean AUC": overall(score, "{:.4f}"),
            "mean size": overall(size, "{:,.1f}"),
            "seconds, geometric mean": formatted(seconds.apply(gmean), "{:.3g}"),
            "time over syllog's": formatted(relative.apply(gmean), "{:.1f}"),
        }
        show(f"{group}: score (seconds)", cells, footer)


def short(runner):
    learners = ["max_size=10", "syllog", "release", "logistic", "fastsparsegams"]
    score, size = table_means(runner.results("accuracy", learners, runner.noisy), "score", "size")
    cells = beside(formatted(score, "{:.3f}"), formatted(size, "{:.0f}"))
    footer = {"mean AUC": overall(score, "{:.4f}"), "mean size": overall(size, "{:.1f}")}
    show("noisy tables: AUC (size)", cells, footer)


def steadiness(runner):
    results = runner.results("steadiness", ["syllog", "release", "logistic"], runner.noisy)
    dice, swapped = table_means(results, "Dice", "swapped")
    rows = {
        "column sets shared (Dice)": overall(dice, "{:.3f}"),
        "riskiest 30% swapped, mean table": overall(swapped, "{:.1%}"),
        "riskiest 30% swapped, median table": formatted(swapped.median(skipna=False), "{:.1%}"),
    }
    show("between fits on nine tenths", pd.DataFrame(rows).T)


def few_rows(runner):
    rows = {}
    for n_rows in FEW_ROWS:
        results = runner.results(f"{n_rows} rows", ["syllog", "release", "logistic"], runner.noisy)
        score, constant = table_means(results, "score", "constant")
        rows[f"{n_rows} rows"] = beside(overall(score, "{:.4f}"), overall(constant, "{:.0%}"))
    show("mean AUC (constant models)", pd.DataFrame(rows).T)


def strategies(runner):
    """The fits that took each strategy, beside the same fits with a part of the learner off."""
    learners = ["syllog", "proved only", "taught only", "ramps=False", "max_conditions=1"]
    rows = {}
    for group, tables in by_group(runner.tables):
        results = runner.results("accuracy", learners, tables).set_index(["table", "split"])
        taken = results.loc[results["learner"] == "syllog", "strategy"]
        for strategy, fits in taken.groupby(taken):
            same = results[results.index.isin(fits.index)]
            means = same.groupby("learner", sort=False)[["score", "size"]].mean()
            cells = beside(formatted(means["score"], "{:.4f}"), formatted(means["size"], "{:.1f}"))
            rows[f"{group}, {strategy}"] = {"fits": len(fits), **cells}
    show("by strategy taken: score (size)", pd.DataFrame(rows).T)
