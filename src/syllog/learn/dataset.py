"""A file's table, split into the columns to learn from, the target and the weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from syllog.errors import SyllogError, warn
from syllog.tables import Categories, Numbers, as_column, as_table, find_column

FEW_NUMBERS = 10  # a target with no more whole numbers than this is taken as classes


@dataclass(frozen=True, eq=False)
class Dataset:
    X: pd.DataFrame
    y: pd.Series
    weight: pd.Series | None

    @classmethod
    def of(
        cls, frame: pd.DataFrame, target: str, weight: str | None = None, ignore: Sequence[str] = ()
    ) -> "Dataset":
        """Columns are named as a person types them: in any letter case, with or without padding."""
        names = list(frame.columns)
        target = find_column(names, target)
        weight = None if weight is None else find_column(names, weight)
        if weight == target:
            raise SyllogError(f"{target!r} cannot be both the target and the weight; name another")
        unused = {target, weight, *(find_column(names, name) for name in ignore)}
        X = frame[[name for name in names if name not in unused]]
        return cls(X, frame[target], None if weight is None else frame[weight])

    @classmethod
    def of_arrays(cls, X: Any, y: Any, weight: Any = None) -> "Dataset":
        """From any table that an estimator takes. Rows match by position."""
        if not isinstance(X, pd.DataFrame):
            table = as_table(X)
            X = pd.DataFrame({name: _to_series(table[name]) for name in table.names})
        y, weight = (
            x
            if x is None or isinstance(x, pd.Series)
            else _to_series(as_column(x, name)).rename(name)
            for x, name in ((y, getattr(y, "name", None) or "target"), (weight, "sample_weight"))
        )
        return cls(X, y, weight)

    def take(self, rows: Any) -> "Dataset":
        weight = None if self.weight is None else self.weight.iloc[rows]
        return Dataset(self.X.iloc[rows], self.y.iloc[rows], weight)

    def as_categories(self) -> "Dataset":
        """As categoricals, columns keep in every part the categories that a kept rule may name."""
        X = self.X.astype(dict.fromkeys(self.X.select_dtypes("string"), "category"))
        return Dataset(X, self.y, self.weight)

    def fit(self, model: Any) -> Any:
        weights = {} if self.weight is None else {"sample_weight": self.weight}
        return model.fit(self.X, self.y, **weights)

    def looks_like_classes(self) -> bool:
        if self.y.dtype.kind not in "iuf":
            return True
        values = self.y.dropna().unique()
        return len(values) <= FEW_NUMBERS and all(float(value).is_integer() for value in values)

    def could_be_quantity(self) -> bool:
        return bool(self.y.dtype.kind in "iuf" and self.y.nunique() > 2)

    def warn_of_lone_class(self) -> None:
        counts = self.y.value_counts()
        if 0 < counts.iloc[-1] <= 2 and counts.iloc[0] >= 50:
            label, rows = counts.index.tolist()[-1], counts.iloc[-1]
            message = f"the class {label!r} has only {rows} row(s); is it mistyped?"
            warn(message)


def _to_series(data: Numbers | Categories) -> pd.Series:
    if isinstance(data, Categories):
        return pd.Series(pd.Categorical.from_codes(data.codes, data.levels, data.ordered))
    return pd.Series(pd.to_datetime(data.values, unit="us") if data.is_date else data.values)
