"""One self-contained page on a model, for a validator to file."""

import os
from collections.abc import Collection, Sequence
from typing import Any

from syllog import __version__, review
from syllog.report.charts import charts, class_colours, effect_charts
from syllog.report.page import write_page
from syllog.review import PerClass
from syllog.rules import RuleSet
from syllog.tables import find_column


def draw_report(figures: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """Write the page for what `syllog.review.report_figures` gave."""
    drawn: dict[str, Any] = {"charts": charts(figures), "colours": class_colours(figures)}
    drawn["effect_charts"] = effect_charts(figures)
    write_page("review.html", path, **figures, **drawn, version=__version__)


def write_report(
    rules: RuleSet,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    *,
    held_out: bool = False,
    group: str | None = None,
    compare: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    time: str | None = None,
    relearned: Sequence[RuleSet] = (),
    notes: Sequence[str] = (),
    leaks: Sequence[str] | None = None,
    horizon: float | None = None,
) -> None:
    """Write one HTML page on how the rules do on these labelled rows.

    Parameters
    ----------
    rules : RuleSet
        The model, with at most 500 score rules.
    X : table
        The rows to measure it on. Rules that predict a rate need their column of exposures.
    y : column
        Each row's true class or number, or its time and event as `RuleSurvival` takes them.
    path : str or path
        Where to write the page.
    held_out : bool, default False
        Whether the rules were made without these rows. The page says so only if told.
    group : str, optional
        A column of `X` by whose values to give results. The rules need not use it.
    compare : table, optional
        A second table, with no need of labels, in which to look for drift.
    sample_weight : column, optional
        How much each row counts.
    groups : column or str, optional
        Whom each row is about, or the name of the column that tells. Intervals then allow for an
        entity's rows being alike. The default is an identifier that repeats.
    time : str, optional
        A column of `X` by whose periods to give results.
    relearned : sequence of RuleSet, optional
        Rule sets learned from parts of the training rows, in which to look for each rule again.
    notes : sequence of str, optional
        Lines for the page's account of where its figures come from.
    leaks : sequence of str, optional
        Sentences on columns that all but settle the target. By default these rows decide.
    horizon : float, optional
        For rules on the time to an event, the time by which events are counted. By default it is
        the last in the model's baseline that half of the rows reach.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> rules = RuleSet.parse("+2 to cost if age > 9")
    >>> with TemporaryDirectory() as folder:
    ...     page = Path(folder, "report.html")
    ...     write_report(rules, {"age": [*range(20)]}, [0] * 11 + [2] * 9, page)
    ...     "Rules that predict cost" in page.read_text("utf-8")
    True
    """
    sample = review.sample_for(rules, X, y, sample_weight, groups, horizon)
    figures = review.report_figures(sample, held_out, group, compare, relearned, notes, leaks, time)
    draw_report(figures, path)


def fit_with_report(
    model: Any,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    *,
    group: str | None = None,
    compare: Any = None,
    costs: PerClass = None,
    rate: PerClass = None,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    exposure: Any = None,
    ignore: Collection[str] = (),
    seed: int = 0,
    horizon: float | None = None,
) -> Any:
    """Fit the estimator on four fifths of the rows, and report on the rest.

    It is not refitted on all rows: the rules on the page are the ones in `rules_`.

    Parameters
    ----------
    model : estimator
        One whose `fit` sets `rules_`, such as `RuleClassifier`.
    X, y, path, group, compare, sample_weight, horizon
        As in `write_report`.
    costs, rate : mapping, optional
        Choose a threshold within the four fifths, as in `choose_threshold`.
    groups, time : column or str, optional
        Whom each row is about and when it was, as in `fit_with_threshold`.
    exposure : column or str, optional
        How long each row was at risk, as in `RuleRegressor.fit`.
    ignore : collection of str, optional
        Columns, such as the `group`, to keep out of the rules.
    seed : int, default 0
        The same seed holds out the same rows.

    Returns
    -------
    estimator
        `model`, fitted.
    """
    frame = review.as_frame(X).rename(columns=str)
    dataset = review.Dataset.for_model(model, frame, y, sample_weight, groups, time).without(ignore)
    if (dataset := dataset.exposed_by(exposure)).exposure:
        frame = frame.assign(**{dataset.exposure: dataset.X[dataset.exposure]})
    group = group and find_column(list(frame), group)
    aim = review.Aim(costs, rate) if costs or rate else None
    draw_report(
        review.HeldOutFit(model, dataset, aim, seed).figures(frame, group, compare, horizon), path
    )
    return model
