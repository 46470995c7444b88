"""syllog fit"""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import syllog.report
from syllog import review
from syllog.cli import options
from syllog.cli.options import file
from syllog.cli.printing import show_comments, show_rules, tell
from syllog.cli.spec import Spec

_ADVERSE = "The class that goes against a person, for reasons and fairness. Default: --positive."
_EXPOSURE = "How long each row was at risk. The rules then multiply a rate, under the Poisson loss."
_LOSS = "For a number. Under squared the rules add, and under the last three they multiply."
_SCORECARD = "Learn a points scorecard: bins of each column, each worth whole points."
_MAX_POINTS = "With --scorecard: a bedside score, whose conditions are worth 1 to N points."
_EVENT = (
    "Learn hazard ratios. The target is a time, and this column is 1 where the event came then, "
    "and 0 where follow-up ended without it."
)
_NETWORK = (
    "Train this network, then learn rules that imitate it: SoftLogitAND, "
    "SoftLogicInteraction, SegmentMoE, HierarchicalMoE, NousFamilies or NousNet."
)


@options.reads_table
def fit(
    data: options.Data,
    target: options.Target,
    output: options.Output = None,
    spec: Spec = None,
    task: Annotated[
        Literal["classification", "regression"] | None,
        typer.Option(help="Default: classification, unless the target holds amounts."),
    ] = None,
    max_rules: Annotated[int, typer.Option(min=0, help="The most rules in the model.")] = 30,
    max_conditions: options.MaxConditions = None,
    size: Annotated[
        int | None,
        typer.Option(
            min=0, help="The most conditions in the model. Default: as the data call for."
        ),
    ] = None,
    ramps: Annotated[bool, typer.Option(help="Let a rule rise gradually with a number.")] = True,
    alone: options.Alone = None,
    scorecard: Annotated[bool, typer.Option("--scorecard", help=_SCORECARD)] = False,
    points: Annotated[
        float | None, typer.Option(help="A scorecard's total at --odds. Default: 600.")
    ] = None,
    odds: Annotated[
        float | None, typer.Option(help="The odds against --positive at --points. Default: 50.")
    ] = None,
    pdo: Annotated[
        float | None, typer.Option(help="The points that double the odds. Default: 20.")
    ] = None,
    max_points: Annotated[int | None, typer.Option(min=1, metavar="N", help=_MAX_POINTS)] = None,
    positive: options.Positive = None,
    entity: options.Entity = None,
    time: options.Time = None,
    environment: options.Environment = None,
    weight: options.Weight = None,
    event: Annotated[str | None, typer.Option(metavar="COLUMN", help=_EVENT)] = None,
    exposure: Annotated[str | None, typer.Option(metavar="COLUMN", help=_EXPOSURE)] = None,
    loss: Annotated[
        Literal["auto", "squared", "poisson", "gamma", "tweedie"] | None, typer.Option(help=_LOSS)
    ] = None,
    balanced: Annotated[bool, typer.Option("--balanced", help="Weigh all classes alike.")] = False,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    monotone: options.Monotone = None,
    ordered: options.Ordered = None,
    special: options.Special = None,
    min_coverage: options.MinCoverage = 0.0,
    start_from: Annotated[Path | None, file("Keep these rules and learn around them.")] = None,
    hold_weights: Annotated[
        bool, typer.Option("--hold-weights", help="Keep the weights of --start-from too.")
    ] = False,
    cost: options.Cost = None,
    rate: options.Rate = None,
    report: Annotated[
        Path | None, file("Hold out a fifth of the rows, and report on them as HTML.")
    ] = None,
    group: options.Group = None,
    compare: options.Compare = None,
    horizon: options.Horizon = None,
    purpose: Annotated[str, typer.Option(metavar="TEXT", help="What the model is for.")] = "",
    definition: Annotated[str, typer.Option(metavar="TEXT", help="What the target means.")] = "",
    owner: Annotated[str, typer.Option(metavar="TEXT", help="Who answers for the model.")] = "",
    adverse: Annotated[str | None, typer.Option(metavar="CLASS", help=_ADVERSE)] = None,
    seed: options.Seed = 0,
    network: Annotated[str | None, typer.Option("--model", metavar="NAME", help=_NETWORK)] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Learn rules from a table, print them, and score them on held-out rows."""
    fit_and_print(**locals())  # Each parameter is the field of `FitOptions` with its name.


def fit_and_print(**given: Any) -> None:
    """Fit with these fields of `FitOptions`. One that is None keeps its default."""
    chosen = review.FitOptions(**{name: x for name, x in given.items() if x is not None})
    model = review.fit_file(chosen, tell, partial(show_rules, saved_to=chosen.output))
    show_comments(model.comments)
    if chosen.report and model.figures:
        syllog.report.draw_report(model.figures, chosen.report)
        tell(f"wrote {chosen.report}")
