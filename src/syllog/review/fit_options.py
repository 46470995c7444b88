"""Everything that a fit on a file can be told, as plain values. It loads no heavy library."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from syllog.atomic import check_output
from syllog.errors import SyllogError


@dataclass(frozen=True)
class FitOptions:
    """The options of `syllog fit`, under the same names. Columns are named in any letter case.

    Parameters
    ----------
    data : Path
        The table: CSV, TSV, Parquet, xlsx or a folder of parts.
    target : str
        The column to predict.
    output : Path, optional
        Where to save the rules.
    reading : mapping, optional
        Options of `read_table`.
    entity, time, weight : str, optional
        The columns that tell whom each row is about, when it was, and how much it counts.
    exposure : str, optional
        The column that tells how long each row was at risk. The rules then predict a rate.
    loss : {"auto", "squared", "poisson", "gamma", "tweedie"}, optional
        As in `RuleRegressor`.
    event : str, optional
        The column that tells whether the event came. The target then holds each row's time.
    environment : str, optional
        The column that tells where or when each row was gathered. Only effects that hold in each
        environment are kept.
    ignore, keep : sequence of str, optional
        Columns to keep out of the rules, and columns to use although they look like identifiers.
    task : {"classification", "regression"}, optional
        The default is classification, unless the target holds amounts.
    balanced : bool, default False
        Whether to weigh all classes alike.
    positive, max_rules, max_conditions, min_coverage, start_from, hold_weights
        As in `RuleClassifier`.
    size : int, optional
        The most conditions in the whole model, which `RuleClassifier` calls `max_size`.
    ramps : bool, default True
        Whether a rule may rise gradually with a number.
    alone : sequence of str, optional
        Columns that share no rule with another column.
    monotone, ordered, special : sequence of str, optional
        Entries as on the command line, such as "income=+1", "size=S,M,L" and "age=-7,-8".
    scorecard : bool, default False
        Whether to learn a points scorecard.
    points, odds, pdo, max_points : optional
        As in `ScorecardClassifier`.
    network : str, optional
        The name of a network to train and then imitate with rules. The command calls it `--model`.
    inducer : mapping, optional
        Parameters of `ZeroShotRuleClassifier`, which then learns in place of the search.
    alerts : mapping, optional
        The `budget` and `min_precision` of `AlertRules`, which then learns in place of the search.
    errors_of : Path, optional
        A file of rules. The target is then whether they get each row "right" or "wrong".
    seed : int, default 0
        The same seed gives the same rules and the same held-out rows.
    cost, rate : sequence of str, optional
        Entries such as "bad=5" or "bad=0.2", by which to choose the threshold.
    report : Path, optional
        Where the caller will write a report. A fifth of the rows is then held out for its figures.
    group : str, optional
        A column by whose values the report gives results.
    compare : Path, optional
        A second table, in which the report looks for drift.
    purpose, definition, owner, adverse : str, optional
        As in `RuleSet.with_record`.
    spec : Path, optional
        A TOML file whose `reasons` table has the wording of reasons. The command line also takes
        its other keys as options.
    horizon : float, optional
        With `event`, the time by which the report counts events.
    """

    data: Path
    target: str
    output: Path | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    # The part that each column plays.
    entity: str | None = None
    time: str | None = None
    weight: str | None = None
    event: str | None = None
    exposure: str | None = None
    environment: str | None = None
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    # The model.
    task: Literal["classification", "regression"] | None = None
    loss: str | None = None
    positive: str | None = None
    balanced: bool = False
    max_rules: int = 30
    max_conditions: int | None = None
    size: int | None = None
    ramps: bool = True
    alone: Sequence[str] = ()
    monotone: Sequence[str] = ()
    ordered: Sequence[str] = ()
    special: Sequence[str] = ()
    min_coverage: float = 0.0
    start_from: Path | None = None
    hold_weights: bool = False
    scorecard: bool = False
    points: float | None = None
    odds: float | None = None
    pdo: float | None = None
    max_points: int | None = None
    network: str | None = None
    inducer: Mapping[str, Any] | None = None
    alerts: Mapping[str, Any] | None = None
    errors_of: Path | None = None
    seed: int = 0
    # The threshold and the report.
    cost: Sequence[str] = ()
    rate: Sequence[str] = ()
    report: Path | None = None
    group: str | None = None
    compare: Path | None = None
    horizon: float | None = None
    # The model's record.
    purpose: str = ""
    definition: str = ""
    owner: str = ""
    adverse: str | None = None
    spec: Path | None = None

    @property
    def holds_out(self) -> bool:
        """A report and a list of alerts are about rows that these very rules never saw."""
        return bool(self.report) or self.alerts is not None

    def __post_init__(self) -> None:
        """Refuse at once what would otherwise fail after the fit."""
        output, report = self.output, self.report
        weights = (self.inducer or {}).get("weights")
        check_output(output, self.data, self.spec, self.compare, self.errors_of, weights)
        check_output(report, self.data, self.spec, self.compare, self.errors_of, self.start_from)
        if self.errors_of and self.positive:
            raise SyllogError("with --errors-of, the cases are the errors; leave --positive out")
        if report and output and report.resolve() == output.resolve():
            raise SyllogError(
                f"{report} cannot hold both the rules and the report; name another file"
            )
        if self.environment and (self.network or self.event):
            raise SyllogError("--model and --event take no --environment; leave one side out")
        if (self.group or self.compare) and not report:
            raise SyllogError("--group and --compare are parts of the report; add --report FILE")
        if self.horizon is not None and not (self.event and report):
            raise SyllogError("--horizon is for a report on survival; add --event and --report")
