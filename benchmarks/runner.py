"""Running experiments once: in this process, from the cache, or in another environment."""

import json
import subprocess
import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from benchmarks.datasets import Dataset, load_datasets
from benchmarks.learners import LEARNERS
from benchmarks.measure import measure

CACHED = ("EBM", "RuleFit", "FIGS", "logistic")
# These cannot share an environment with syllog. Their results come back through the cache.
ELSEWHERE = {"fastsparsegams": "fastsparsegams", "release": "syllog 0.1"}


@dataclass
class Runner:
    """`skip` holds learners, and pairs such as "EBM:letter". `pythons` is for `ELSEWHERE`."""

    folder: str
    tables: list[Dataset]
    splits: int
    cache: Path
    cached: Collection[str] = ()
    skip: Collection[str] = ()
    pythons: dict[str, str | None] = field(default_factory=dict)
    _figures: dict[Path, dict] = field(default_factory=dict)
    _warm: set[tuple[str, str]] = field(default_factory=set)

    @property
    def noisy(self):
        return [data for data in self.tables if data.is_noisy]

    def results(self, experiment, learners, tables):
        """A frame with a row for each learner, table and split."""
        return pd.DataFrame(
            {"learner": learner, "table": data.name, "split": seed}
            | self._result(experiment, learner, data, seed)
            for learner in learners
            for data in self._tables_for(experiment, learner, tables)
            for seed in range(self.splits)
        )

    def _path(self, experiment, learner, data, seed):
        return self.cache / f"{experiment}-{learner}-{data.name}-{seed}.json"

    def _tables_for(self, experiment, learner, tables):
        """The tables that the learner takes. If it runs elsewhere, they are cached on return."""
        tables = [
            data
            for data in tables
            if data.task in LEARNERS[learner][2]
            and not {learner, f"{learner}:{data.name}"} & set(self.skip)
        ]
        absent = [
            data.name
            for data in tables
            if not all(
                self._path(experiment, learner, data, s).exists() for s in range(self.splits)
            )
        ]
        if learner not in self.pythons or not absent:
            return tables
        if self.pythons[learner] is None:
            print(f"{learner} is left out of {experiment}; give --{learner}", file=sys.stderr)
            return []
        words = [experiment, learner, self.folder, self.splits, self.cache, *absent]
        command = [self.pythons[learner], "-m", "benchmarks.runner", *map(str, words)]
        subprocess.run(command, check=True, stdout=sys.stderr)
        return tables

    def _result(self, experiment, learner, data, seed):
        path = self._path(experiment, learner, data, seed)
        is_kept = learner in self.cached or learner in self.pythons
        if is_kept and path.exists():
            return json.loads(path.read_text())
        if path not in self._figures:
            print(path.stem, file=sys.stderr)
            if (learner, data.task) not in self._warm:
                # Imports and compilation are not part of a fit.
                self._warm.add((learner, data.task))
                measure(experiment, learner, data, seed)
            self._figures[path] = measure(experiment, learner, data, seed)
        if is_kept:
            self.cache.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(self._figures[path]))
        return self._figures[path]


def fill_cache(experiment, learner, folder, splits, cache, *names):
    """What another environment's Python runs."""
    tables = list(load_datasets(folder, names))
    runner = Runner(folder, tables, int(splits), Path(cache), cached=[learner])
    runner.results(experiment, [learner], tables)


if __name__ == "__main__":
    fill_cache(*sys.argv[1:])
