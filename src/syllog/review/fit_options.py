"""Everything that a fit on a file can be told, as plain values. It loads no heavy library."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from syllog.atomic import check_output
from syllog.errors import SyllogError


@dataclass(frozen=True)
class FitOptions:
    """The options of `syllog fit`, under the same names. `syllog fit --help` explains each.

    Columns are named in any letter case, and entries such as "income=+1" are written as on the
    command line. Three fields have no option of their own name: `network` is `--model`, `reading`
    holds the options of `read_table`, and `inducer` the parameters of `ZeroShotRuleClassifier`,
    which then learns in place of the search.
    """

    data: Path
    target: str
    output: Path | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    # The part that each column plays.
    entity: str | None = None
    time: str | None = None
    weight: str | None = None
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    # The model.
    task: Literal["classification", "regression"] | None = None
    positive: str | None = None
    balanced: bool = False
    max_rules: int = 30
    max_conditions: int = 4
    monotone: Sequence[str] = ()
    ordered: Sequence[str] = ()
    special: Sequence[str] = ()
    min_coverage: float = 0.0
    start_from: Path | None = None
    hold_weights: bool = False
    network: str | None = None
    inducer: Mapping[str, Any] | None = None
    seed: int = 0
    # The threshold and the report.
    cost: Sequence[str] = ()
    rate: Sequence[str] = ()
    report: Path | None = None
    group: str | None = None
    compare: Path | None = None

    def __post_init__(self) -> None:
        """Refuse at once what would otherwise fail after the fit."""
        output, report = self.output, self.report
        check_output(output, self.data, self.compare, (self.inducer or {}).get("weights"))
        check_output(report, self.data, self.compare, self.start_from)
        if report and output and report.resolve() == output.resolve():
            raise SyllogError(
                f"{report} cannot hold both the rules and the report; name another file"
            )
        if (self.group or self.compare) and not report:
            raise SyllogError("--group and --compare are parts of the report; add --report FILE")
