"""What the commands on a saved model do with a file. `reading` holds options of `read_table`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from syllog import explain, learn, review
from syllog.errors import SyllogError, merged_warnings, quietly
from syllog.files import TOTAL_POINTS, Cells, prediction_columns, read_cells, write_batches
from syllog.review.rows_for_model import Reading, batches_for, read_frame, read_with
from syllog.rules import Floats, RuleSet, as_trained, columns_for, reading_for
from syllog.tables import as_table

# These packages load each name on first use, so a plain prediction waits for none of them.

WRITTEN_DIGITS = 14  # of a predicted number; those after them are the rounding errors of a sum


def predict_file(
    rules: RuleSet,
    data: Path,
    reading: Reading,
    output: Path | None,
    reasons: int = 0,
    toward: str | None = None,
    reference: Path | None = None,
    by: str = "rule",
    horizons: Sequence[float] = (),
) -> None:
    """Write the file's columns with the predictions and any reason codes, a batch at a time."""
    average = reference and read_frame(rules, reference, reading)
    coder = explain.coder_for(rules, reasons, toward, average, by) if reasons else None

    def score(cells: Cells) -> tuple[Any, dict[str, Any]]:
        table = as_table(cells.to_frame(model_only=True))
        predicted, probabilities = rules.predict_with_proba(table)
        predicted = predicted if rules.classes else _without_noise(predicted)
        added = prediction_columns(predicted, probabilities, rules.classes)
        if rules.header and rules.header.scale:
            with quietly():  # The prediction has given the warnings.
                added[TOTAL_POINTS] = pa.array(rules.points(table))
        for time in horizons:
            with quietly():
                added[f"survival_{time:.12g}"] = pa.array(rules.predict_survival(table, time))
        return cells.table, added | (coder.to_arrow(table) if coder else {})

    with merged_warnings():
        write_batches(map(score, batches_for(rules, data, reading)), output)


def threshold_on_file(
    rules: RuleSet,
    data: Path,
    reading: Reading,
    aim: "review.Aim",
    target: str | None,
    weight: str | None,
) -> tuple[RuleSet, str]:
    """The rules with the best threshold for the file's rows, and a line on how it does there."""
    target = (target or explain.header_of(rules).target) if aim.costs else None
    frame, (truth, weights) = read_with(rules, data, reading, target, [weight])
    return aim.on_rows(rules, frame, truth, weights)


def cutoffs_on_file(
    rules: RuleSet, data: Path, reading: Reading, target: str | None, weight: str | None
) -> list[str]:
    """Lines on how the model ranks the file's rows, and on what each cut-off would do."""
    if len(rules.classes or ()) != 2:
        raise SyllogError("a threshold needs exactly two classes; syllog report judges this model")
    target = target or explain.header_of(rules).target
    frame, (truth, weights) = read_with(rules, data, reading, target, [weight], with_rest=True)
    return [*review.cutoff_lines(review.sample_for(rules, frame, truth, weights, None))]


def figures_on_file(
    rules: RuleSet,
    data: Path,
    reading: Reading,
    target: str | None,
    weight: str | None,
    entity: str | None,
    group: str | None,
    compare: Path | None,
    held_out: bool,
    time: str | None = None,
    horizon: float | None = None,
) -> dict[str, Any]:
    """The figures of a report on the file's rows. The target defaults to the model's."""
    baseline = explain.header_of(rules).baseline
    target = target or (baseline.time if baseline else explain.header_of(rules).target)
    event = baseline.event if baseline else None
    # The other columns show whether an identifier repeats, and whether the weights are counts.
    frame, (truth, groups, weights, entities, times, events) = read_with(
        rules, data, reading, target, [group, weight, entity, time, event], with_rest=True
    )
    other = compare and read_frame(rules, compare, reading)
    if event is not None:
        truth = learn.signed_times(
            as_table(frame[[truth.name, events.name]]), truth.name, events.name
        )
    sample = review.sample_for(rules, frame, truth, weights, entities, horizon)
    return review.report_figures(
        sample, held_out, group and groups.name, other, time=time and times.name
    )


def diff_on_file(
    old: RuleSet, new: RuleSet, data: Path, reading: Reading, output: Path | None
) -> "review.Difference":
    """Compare two models on the file, and write the rows whose prediction changes to `output`."""
    # Each model reads the file as it would in `predict`: they may spell or type a column otherwise.
    ours, theirs = columns_for(old), columns_for(new)
    cells = read_cells(data, [*ours, *theirs], **reading)
    X = as_trained(old, replace(cells, columns=ours), reading).to_frame(model_only=True)
    X_new = None
    if not set(theirs) <= set(ours) or reading_for(old, {}) != reading_for(new, {}):
        X_new = as_trained(new, replace(cells, columns=theirs), reading).to_frame(model_only=True)
    found = review.diff(old, new, X, X_new)
    if output and found.rows is not None:
        places = found.rows.index.to_numpy()
        added = {"row": pa.array(places + 1)}
        for name, column in found.rows.items():
            values = column if old.classes else _without_noise(column.to_numpy())
            is_plain = column.dtype.kind in "biuf"
            added[name] = pa.array(values) if is_plain else pa.array(map(str, values), pa.string())
        write_batches([(cells.table.take(places), added)], output)
    return found


def _without_noise(numbers: Floats) -> Floats:
    """Predicted numbers as a person would work them out: 0.1 + 0.2 gives 0.3."""
    with np.errstate(divide="ignore"):
        decimals = WRITTEN_DIGITS - 1 - np.floor(np.log10(np.abs(numbers)))
    is_exact = (decimals >= 0) & (decimals <= 22)  # A float holds just these powers of ten.
    scale = 10.0 ** np.where(is_exact, decimals, 0)
    return np.where(is_exact, np.rint(numbers * scale) / scale, numbers)
