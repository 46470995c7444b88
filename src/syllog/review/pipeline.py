"""From a file to an assessed model: all that `syllog fit`, `alerts` and `induce` do."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from syllog.explain import header_of
from syllog.review.alerts import alert_lines
from syllog.review.entries import parse_aim
from syllog.review.estimator_choice import estimator_for
from syllog.review.fit_options import FitOptions
from syllog.review.fits import FullFit, HeldOutFit
from syllog.review.papers import record_parts, with_papers
from syllog.review.rows_for_model import read_frame
from syllog.review.scorecards import scorecard_lines
from syllog.review.spec import command_for
from syllog.review.training_file import read_dataset
from syllog.rules import RuleSet, format_value
from syllog.tables import find_column


class AssessedModel(NamedTuple):
    """The rules, lines on how good they are, and the report's figures if one was asked for."""

    rules: RuleSet
    comments: list[str]
    figures: dict[str, Any] | None


def fit_file(
    options: FitOptions,
    tell: Callable[[str], None] = lambda note: None,
    show: Callable[[RuleSet], None] = lambda rules: None,
) -> AssessedModel:
    """Read a table, learn rules from it, save them, and assess them on held-out rows.

    Parameters
    ----------
    options : FitOptions
        The file, the part that each column plays, and the model to learn.
    tell : callable, optional
        Receives a note on anything that had to be guessed, before the learning starts.
    show : callable, optional
        Receives the rules as soon as they are final and saved.

    Returns
    -------
    AssessedModel
        Its `rules`, the `comments` that `syllog fit` prints below them, and any report's `figures`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     data = Path(folder, "loans.csv")
    ...     _ = data.write_text("late,risk\\n" + "0,good\\n0,good\\n3,bad\\n" * 30)
    ...     model = fit_file(FitOptions(data, target="risk"))
    >>> model.comments[0]
    'Scored by 5-fold cross-validation on 90 rows. The rules above use all rows.'
    """
    # Read.
    aim = parse_aim(options.cost, options.rate) if options.cost or options.rate else None
    start = RuleSet.load(options.start_from) if options.start_from else None
    dataset, frame, reading = read_dataset(options, start)
    group = options.group and find_column(list(frame), options.group)
    papers = record_parts(options, list(frame), start)

    # Describe the model.
    model = estimator_for(options, dataset, start, tell)

    # Learn.
    fit = (HeldOutFit if options.holds_out else FullFit)(model, dataset, aim, options.seed)
    rules = model.rules_ = with_papers(model.rules_.with_reading(reading), papers, fit.learned_from)

    # Write. This does not wait for the assessment, whose refits take longer than the fit did.
    if options.output:
        rules.save(options.output)
    show(rules)

    # Assess.
    comments, figures = [*scorecard_lines(model), *_directions(rules), *fit.comments()], None
    if isinstance(fit, HeldOutFit) and options.alerts is not None:
        comments += alert_lines(fit.sample(frame), start)
    if isinstance(fit, HeldOutFit) and options.report:
        other = options.compare and read_frame(rules, options.compare, options.reading)
        figures = fit.figures(frame, group, other, options.horizon)
        figures["command"] = command_for(options)
    return AssessedModel(rules, comments, figures)


def _directions(rules: RuleSet) -> Iterator[str]:
    """A sentence for each monotone column, on which way it moves which class."""
    header = header_of(rules)
    moved = f"the predicted {header.target!r}"
    if header.positive is not None:
        moved = f"the probability of {format_value(header.positive)}"
    for name, sign in header.monotone:
        yield f"As {name!r} rises, {moved} never {'falls' if sign > 0 else 'rises'}."
