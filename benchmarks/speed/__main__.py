"""Time every public function and command: python -m benchmarks.speed [GROUP ...]"""

import argparse
import os
import re
import statistics
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.reporting import show_header, show_row, times
from benchmarks.speed import calls, model_kinds
from benchmarks.speed.case import Case, Models

GROUPS = {
    jobs.__name__: jobs
    for jobs in (
        *(calls.reading, calls.learning, calls.predicting, calls.reviewing, calls.exports),
        *(model_kinds.scorecards, model_kinds.alerts, model_kinds.survival, model_kinds.counts),
        *(calls.networks, calls.commands, calls.without_rows),
    )
}
FILLED_SECONDS = 0.3  # Longer would steady the figures little, and there are some 250 of them.


def measure(call, warm):
    """The median of as many calls as fill `FILLED_SECONDS`, or one call if it takes longer."""
    if call is None:
        return "not timed"
    [first] = times(1 + warm, call)[-1:]
    seconds = statistics.median([first, *times(min(int(FILLED_SECONDS / first), 1000), call)])
    unit, scale = ("s", 1) if seconds >= 0.1 else ("ms", 1e3) if seconds >= 1e-4 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.2g}'):g} {unit}"


def run(part, models, cases, only):
    cases = cases[:1] if part == "without_rows" else cases
    sizes = ["time"] if part == "without_rows" else [f"{len(case.X):,} rows" for case in cases]
    show_header(part.replace("_", " "), *sizes)
    for jobs in zip(*(GROUPS[part](models, case) for case in cases), strict=True):
        label = jobs[0][0]
        if re.search(only, label):
            # The first call of all loads libraries. A command pays for that every time.
            cold = not label.startswith("`syllog ")
            show_row(label, *(measure(call, cold and not at) for at, (_, call) in enumerate(jobs)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[500, 500_000])
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; by default all")
    parser.add_argument("--only", default="", help="a regular expression for the labels")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {min(unknown)!r}; choose from {', '.join(GROUPS)}")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    with warnings.catch_warnings(action="ignore"), TemporaryDirectory() as folder:
        models, cases = Models(), []
        for at, n_rows in enumerate(options.rows):
            Path(folder, str(at)).mkdir()
            cases.append(Case(models, n_rows, Path(folder, str(at))))
        for part in options.groups or GROUPS:
            run(part, models, cases, options.only)


if __name__ == "__main__":
    main()
