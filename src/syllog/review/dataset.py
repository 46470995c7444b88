"""A file's table, split into the columns to learn from, the target and the weights."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import has_fit_parameter

from syllog.errors import SyllogError, warn
from syllog.learn import (
    FollowUp,
    RuleSurvival,
    find_entity,
    follow_up,
    group_codes,
    series_name,
    signed_times,
    time_among,
)
from syllog.review.fit_options import FitOptions
from syllog.rules import RuleSet
from syllog.tables import Categories, Numbers, as_column, as_table, find_column


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows of a fit: the columns to learn from, and the columns that play another part.

    `groups` tells whom each row is about and `time` when it was, where those are known.
    `entity_column` names the column of `X`, if any, that `groups` came from. `is_found` says that
    the user did not name that column, and syllog found it. `exposure` names the column of `X`, if
    any, that holds the exposures. If `event` names a column, `y` holds the signed times that
    `follow_up` makes of it and the target. `environment` names the column of `X`, if any, that
    tells where or when each row was gathered.
    """

    X: pd.DataFrame
    y: pd.Series
    weight: pd.Series | None
    groups: pd.Series | None
    time: pd.Series | None
    entity_column: str | None
    is_found: bool
    event: str | None = field(default=None, kw_only=True)
    exposure: str | None = field(default=None, kw_only=True)
    environment: str | None = field(default=None, kw_only=True)

    @classmethod
    def of(cls, frame: pd.DataFrame, options: FitOptions) -> "Dataset":
        """Columns are named as a person types them: in any letter case, with or without padding.

        If no `entity` is named, it is looked for among the ignored columns too, because ignoring
        an identifier does not make its rows independent.
        """
        if options.event:
            return cls._of_follow_up(frame, options, options.event)
        names = list(frame.columns)
        target = find_column(names, options.target)
        given = options.weight, options.entity, options.time
        weight, entity, time = (x and find_column(names, x) for x in given)
        exposure = options.exposure and find_column(names, options.exposure)
        environment = options.environment and find_column(names, options.environment)
        roles = {"weight": weight, "entity": entity, "time": time, "exposure": exposure}
        for role, name in (roles | {"environment": environment}).items():
            if name == target:
                raise SyllogError(
                    f"{target!r} cannot be both the target and the {role}; name another"
                )
        keep = [find_column(names, name) for name in options.keep]
        unused = {target, weight, *(find_column(names, name) for name in options.ignore)}
        is_found = entity is None
        entity = entity or entity_among(frame.drop(columns=[target, weight or target]), keep)
        weights, groups, times = (frame[x] if x else None for x in (weight, entity, time))
        X = frame[[name for name in names if name not in unused or name in (exposure, environment)]]
        named = {"exposure": exposure, "environment": environment}
        return cls(X, frame[target], weights, groups, times, entity, is_found, **named)

    @classmethod
    def _of_follow_up(cls, frame: pd.DataFrame, options: FitOptions, event: str) -> "Dataset":
        time, event = (find_column(list(frame), name) for name in (options.target, event))
        if time == event:
            raise SyllogError(f"{time!r} cannot be both the target and the event; name another")
        signed = signed_times(as_table(frame[[time, event]]), time, event).signed
        rows = cls.of(
            frame, replace(options, event=None, horizon=None, ignore=[*options.ignore, event])
        )
        return replace(rows, y=pd.Series(signed, frame.index, name=time), event=event)

    @classmethod
    def for_model(
        cls, model: Any, X: Any, y: Any, weight: Any, groups: Any, time: Any
    ) -> "Dataset":
        """From any table that an estimator takes. Rows match by position.

        `groups` and `time` each give a value for each row, or name a column of `X`.
        """
        X, event = as_frame(X), None
        if isinstance(model, RuleSurvival):
            signed, name, event = follow_up(y)
            y = pd.Series(signed, name=name)
        if is_found := groups is None:
            groups = entity_among(X, kept_by(model))
        column = find_column([*map(str, X)], groups) if isinstance(groups, str) else None
        y, weight = _named(y, "target"), _named(weight, "sample_weight")
        groups, time = _per_row(X, groups, "groups"), _per_row(X, time, "time")
        return cls(X, y, weight, groups, time, column, is_found, event=event)

    @property
    def outcome(self) -> Any:
        """The target, in the form that an estimator takes."""
        if self.event is None:
            return self.y
        return FollowUp(self.y.to_numpy(), str(self.y.name), self.event)

    @property
    def entity(self) -> str:
        """The entity's name, as a message gives it."""
        name = getattr(self.groups, "name", None)
        return "group" if name in (None, "groups") else repr(name)

    def entity_codes(self) -> NDArray[np.intp] | None:
        return None if self.groups is None else group_codes(as_column(self.groups, "groups"))

    def take(self, rows: Any) -> "Dataset":
        weight, groups, time = (
            None if x is None else x.iloc[rows] for x in (self.weight, self.groups, self.time)
        )
        X, y, column = self.X.iloc[rows], self.y.iloc[rows], self.entity_column
        return Dataset(
            X,
            y,
            weight,
            groups,
            time,
            column,
            is_found=False,
            exposure=self.exposure,
            event=self.event,
            environment=self.environment,
        )

    def with_columns(self, X: pd.DataFrame) -> "Dataset":
        """The same rows in memory, with other columns to learn from."""
        return replace(self.take(slice(None)), X=X, is_found=self.is_found)

    def without(self, names: Collection[str]) -> "Dataset":
        """The same rows, with these columns kept from the learner."""
        names = [names] if isinstance(names, str) else names
        return self.with_columns(self.X.drop(columns=[find_column(list(self.X), x) for x in names]))

    def exposed_by(self, exposure: Any) -> "Dataset":
        """The same rows with an exposure for each, or with the name of the column that has it."""
        if exposure is None:
            return self
        column = _per_row(self.X, exposure, "exposure")
        name = series_name(column, "exposure")
        return replace(self, X=self.X.assign(**{name: column.to_numpy()}), exposure=name)

    def as_categories(self) -> "Dataset":
        """As categoricals, columns keep in every part the categories that a kept rule may name."""
        texts = self.X.select_dtypes("string")
        return self.with_columns(self.X.astype(dict.fromkeys(texts, "category")))

    def timed_by(self, rules: RuleSet) -> Self:
        """Unless a time was named, it is the first that the rules read, however it is written."""
        if self.time is not None:
            return self
        table = as_table(self.X)
        found = time_among(table, [name for name in rules.columns_used if name in table])
        return self if found is None else replace(self, time=pd.Series(found[1], name=found[0]))

    def fit(self, model: Any) -> Any:
        X, column = self.X, self.entity_column
        given: dict[str, Any] = {} if self.weight is None else {"sample_weight": self.weight}
        if self.exposure is not None:
            given["exposure"] = self.exposure
        is_in_table = column in {*map(str, X)}
        if self.groups is None or (is_in_table and self.is_found):
            pass  # The estimator finds the same identifier, and tells the user that it is left out.
        elif has_fit_parameter(model, "groups"):
            given["groups"] = column if is_in_table else self.groups
        elif is_in_table and column not in kept_by(model):
            X = X.loc[:, [str(name) != column for name in X]]
        # The refits for a score get neither this column nor those that it showed to be unstable.
        if self.environment in {*X}:
            given["environments"] = self.environment
        return model.fit(X, self.outcome, **given)

    def warn_of_lone_class(self) -> None:
        """A class of one or two rows beside one of fifty is more often a typing error."""
        counts = self.y.value_counts()
        if 0 < counts.iloc[-1] <= 2 and counts.iloc[0] >= 50:
            label, rows = counts.index.tolist()[-1], counts.iloc[-1]
            warn(f"the class {label!r} has only {rows} row(s); is it mistyped?")


def as_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    table = as_table(X)
    return pd.DataFrame({name: _to_series(table[name]) for name in table.names})


def entity_among(frame: pd.DataFrame, keep: Collection[str] = ()) -> str | None:
    """`find_entity` among the columns that hold plain values. An ignored one may hold anything."""
    nested = [
        name
        for name, column in frame.select_dtypes("object", exclude="string").items()
        if pd.api.types.infer_dtype(column) not in ("string", "integer", "mixed-integer")
    ]
    return find_entity(as_table(frame.drop(columns=nested)), keep)


def kept_by(model: Any) -> Collection[str]:
    """The columns that an estimator, or the network that it imitates, is told to keep."""
    keep = getattr(getattr(model, "teacher", model), "keep", None) or ()
    return [keep] if isinstance(keep, str) else keep


def _per_row(X: pd.DataFrame, values: Any, name: str) -> Any:
    if isinstance(values, str):
        names = [str(each) for each in X.columns]
        return X.iloc[:, names.index(find_column(names, values))]
    values = _named(values, name)
    if values is not None and len(values) != len(X):
        raise SyllogError(f"{name} has {len(values)} values for {len(X)} rows; give one for each")
    return values


def _named(values: Any, default: str) -> Any:
    if values is None or isinstance(values, pd.Series):
        return values
    name = getattr(values, "name", None) or default
    return _to_series(as_column(values, name)).rename(name)


def _to_series(data: Numbers | Categories) -> pd.Series:
    if isinstance(data, Categories):
        return pd.Series(pd.Categorical.from_codes(data.codes, data.levels, data.ordered))
    return pd.Series(pd.to_datetime(data.values, unit="us") if data.is_date else data.values)
