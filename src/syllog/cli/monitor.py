"""syllog monitor"""

from pathlib import Path
from typing import Annotated, Any

import typer

import syllog.report
from syllog import review
from syllog.atomic import check_output
from syllog.cli import options
from syllog.cli.printing import tell


@options.reads_table
def monitor(
    model: options.Model,
    data: options.Rows,
    report: Annotated[Path | None, options.file("Also write the findings as HTML.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of text.")] = False,
    limit: Annotated[
        float, typer.Option(metavar="PSI", help="The stability index that counts as drift.")
    ] = 0.1,
    reference: Annotated[
        Path | None, options.file("Compare with these rows, not with the model's training shares.")
    ] = None,
    target: options.Truth = None,
    weight: options.Weight = None,
    entity: options.Entity = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Check new rows for drift, and report any outcomes. The exit status is 1 on drift."""
    check_output(report, model, data, reference)
    rules = syllog.RuleSet.load(model)
    found = review.monitor_file(rules, data, reading, target, weight, entity, reference, limit)
    if report:
        syllog.report.draw_monitoring(found, report)
        tell(f"wrote {report}")
    print(found.to_json() if as_json else found)
    if found.drifted:
        raise typer.Exit(1)
