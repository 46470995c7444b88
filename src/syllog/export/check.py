"""Running an export on a table, and comparing it with its rule set."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from syllog.errors import SyllogError
from syllog.export.loading import run_on_file
from syllog.rules import RuleSet, lower_rules, read_for

# From a data frame to the prediction and the probabilities, one column each.
Run = Callable[[Any], Sequence[Any]]

TOLERANCE = 1e-9  # Far above the engines' differences in rounding, and far below any rule's weight.


@dataclass(frozen=True)
class Agreement:
    """`gap` is the largest difference in a probability, or relative difference in a number."""

    rows: int
    differing: int
    gap: float
    classifies: bool

    @property
    def holds(self) -> bool:
        return not self.differing and self.gap <= TOLERANCE

    def __str__(self) -> str:
        what, unit = ("decision", "probabilities") if self.classifies else ("number", "numbers")
        gap = f"{unit} that differ by at most {self.gap:.2g}" if self.gap else f"identical {unit}"
        return (
            f"the export {'agrees' if self.holds else 'DISAGREES'} with the model: the same {what} "
            f"in {self.rows - self.differing:,} of {self.rows:,} rows, and {gap}"
        )


def compare(rules: RuleSet, run: Run, frames: Iterable[Any]) -> Agreement:
    rows, differing, gap = 0, 0, 0.0
    inputs = lower_rules(rules).inputs
    for frame in filter(len, frames):
        for name in inputs.keys() - set(frame):
            raise SyllogError(f"the file has no column {name!r}, which the export reads; add it")
        expected, probabilities = rules.predict_with_proba(frame)
        found, *shares = (np.broadcast_to(column, len(frame)) for column in run(frame))
        if probabilities is None:
            gaps = np.abs(found.astype(float) - expected) / np.maximum(np.abs(expected), 1)
            same = gaps <= TOLERANCE
        else:
            if rules.header and rules.header.scale:  # The total of points is the last column.
                probabilities = np.column_stack([probabilities, rules.points(frame)])
            gaps = np.abs(np.column_stack(shares).astype(float) - probabilities)
            same = np.fromiter(map(_same_label, found.tolist(), expected.tolist()), dtype=bool)
        rows, differing = rows + len(frame), differing + int((~same).sum())
        gap = float(np.maximum(gap, gaps.max()))
    if not rows:
        raise SyllogError("there are no rows to check the export on; give a file that has some")
    return Agreement(rows, differing, gap, rules.classes is not None)


def python_runner(source: str) -> Run:
    module: dict[str, Any] = {}
    exec(source, module)

    def run(frame: Any) -> Sequence[Any]:
        try:
            return list(module["outputs"](frame).values())
        except ValueError as error:
            raise SyllogError(f"the Python export refuses these rows: {error}") from error

    return run


def onnx_session(model: bytes) -> Any:
    """Unless told otherwise before its import, onnxruntime reports its use over the network."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])


def onnx_runner(rules: RuleSet, model: bytes, missing_text: str = "") -> Run:
    from syllog.export.onnx import onnx_inputs

    session = onnx_session(model)
    return lambda frame: session.run(None, onnx_inputs(rules, frame, missing_text))


def compare_on_file(
    rules: RuleSet, query: str, table: str, dialect: str, path: Path, options: dict[str, Any]
) -> Agreement:
    """Compare the query on the file as the engine loads it with the model on syllog's reading."""
    outputs = run_on_file(query, table, dialect, path, options, len(lower_rules(rules).outputs))
    n_loaded, n_read = len(outputs[0]), 0
    mismatch = SyllogError(
        f"{dialect} loads {n_loaded:,} rows from {path} and syllog reads another number; "
        "check on a file that has only a header and rows"
    )

    def next_rows(frame: Any) -> Sequence[Any]:
        nonlocal n_read
        start, n_read = n_read, n_read + len(frame)
        if n_read > n_loaded:
            raise mismatch
        return [column[start:n_read] for column in outputs]

    agreement = compare(rules, next_rows, frames_of(rules, path, options))
    if n_read < n_loaded:
        raise mismatch
    return agreement


def frames_of(rules: RuleSet, path: Path, options: dict[str, Any]) -> Iterable[Any]:
    """The file in batches, as `syllog predict` reads it."""
    for cells in read_for(rules, path, options):
        yield cells.to_frame(model_only=True)


def _same_label(found: Any, expected: Any) -> bool:
    """A target that lacks the label's type gives it as text."""
    return bool(found == expected or (isinstance(found, str) and found == str(expected)))
