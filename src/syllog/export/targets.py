"""A rule set as the contents of a file for one target, and a check of those contents."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from syllog import export
from syllog.errors import SyllogError, merged_warnings
from syllog.files import rereadable
from syllog.rules import RuleSet

if TYPE_CHECKING:
    from syllog.export.check import Agreement


@dataclass(frozen=True)
class ExportFile:
    """The export of `rules` to a `target`, which is "sql", "python", "onnx" or "pmml".

    `table` and `dialect` are those of `to_sql`, and `missing_text` is that of `to_onnx`.
    """

    rules: RuleSet
    target: str
    table: str
    dialect: str
    missing_text: str

    @cached_property
    def data(self) -> bytes:
        if self.target == "sql":
            return f"{export.to_sql(self.rules, self.table, self.dialect)}\n".encode()
        if self.target == "python":
            return export.to_python(self.rules).encode()
        if self.target == "pmml":
            return export.to_pmml(self.rules).encode()
        return export.to_onnx(self.rules, self.missing_text).SerializeToString()

    def check(self, file: Path, reading: dict[str, Any]) -> "Agreement":
        """Run the export on a table in a file, and compare the results with the rules' own."""
        from syllog.export import check  # It loads DuckDB, which writing an export does not need.

        if self.target == "pmml":
            raise SyllogError("--check cannot run PMML; compare your engine with syllog predict")
        rules, data = self.rules, self.data
        with merged_warnings(), rereadable(file) as path:
            if self.target == "sql":
                engine = self.dialect.lower()
                return check.compare_on_file(
                    rules, data.decode(), self.table, engine, path, reading
                )
            if self.target == "python":
                run = check.python_runner(data.decode())
            else:
                run = check.onnx_runner(rules, data, self.missing_text)
            return check.compare(rules, run, check.frames_of(rules, path, reading))
