"""syllog predict"""

from pathlib import Path
from typing import Annotated, Any

import typer

from syllog.cli.options import reads_table


@reads_table
def predict(
    model: Annotated[Path, typer.Argument(help="A .rules file.")],
    data: Annotated[Path, typer.Argument(help="The rows to score: CSV, TSV, Parquet or xlsx.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A .csv, .tsv, .csv.gz, .tsv.gz or .parquet file. Default: standard output.",
        ),
    ] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Score a file: write its columns, then the prediction and each class's probability."""
    from syllog.rules import RuleSet
    from syllog.rules.domains import find_domains
    from syllog.tables import prediction_columns, read_cells, write_table

    rules = RuleSet.load(model)
    domains = find_domains(rules.statements, rules.header)
    typed = {name: domain.column for name, domain in domains.items() if domain.typed}
    cells = read_cells(data, [typed.get(name, name) for name in rules.columns_used], **reading)
    predictions, probabilities = rules.predict_with_proba(cells.to_frame(model_only=True))
    write_table(cells.table, prediction_columns(predictions, probabilities, rules.classes), output)
