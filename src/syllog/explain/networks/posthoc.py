"""A one-screen report on one row of a `SoftLogitAND`, and the model's overall column importance."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from syllog.errors import SyllogError, require_counts
from syllog.explain.cells import as_array
from syllog.explain.interventions.impacts import RowUnderStudy
from syllog.explain.networks.themes import column_mass, find_themes

if TYPE_CHECKING:
    import pandas as pd

    from syllog.nn import SoftLogitAND


# At most this many reference rows are used, spread evenly over those given. More would change
# little.
MAX_REFERENCE_ROWS = 8192
SHOWN_THEMES = 4  # With ten rules above them, the report still fits one screen.
# An underscore inside a word is no markup, and the `<` of `<= ` opens no tag.
_MARKUP = re.compile(r"[\\|*\[\]`~$&]|<(?!= )|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = {"<": "&lt;", "&": "&amp;"}


@dataclass(frozen=True, eq=False)
class Report:
    """What `SoftLogitANDPosthocExplainer.report` gives for one row.

    Attributes
    ----------
    markdown
        The report as text.
    tables
        The data frames "rules" (those shown) and "cluster_themes" (all the themes).
    meta
        The prediction, the true value, and the score with all, the shown and none of the rules.
    """

    markdown: str
    tables: dict[str, "pd.DataFrame"]
    meta: dict[str, Any]


class SoftLogitANDPosthocExplainer:
    """Explains a trained `SoftLogitAND`. Call `fit_posthoc` first, and again after more training.

    Parameters
    ----------
    model
        The network.
    feature_names
        The names of its columns, by default its own.
    x_scaler
        The fitted scaler between raw rows and the network, which must scale each column on its own.
        Thresholds are then shown in raw units.
    k_rules
        How many rules a report shows.
    n_clusters
        Into how many themes the rules are grouped, at most.
    """

    def __init__(
        self,
        model: "SoftLogitAND",
        feature_names: Sequence[str] | None = None,
        x_scaler: Any = None,
        k_rules: int = 10,
        n_clusters: int = 16,
    ) -> None:

        from syllog.nn import SoftLogitAND

        if not isinstance(model, SoftLogitAND):
            raise SyllogError(
                f"{type(model).__name__} is no SoftLogitAND: use rule_impact_df on it"
            )
        require_counts(k_rules=k_rules, n_clusters=n_clusters)
        self.model: Any = model
        self.feature_names = model.column_names(feature_names)
        self.x_scaler, self.k_rules, self.n_clusters = x_scaler, k_rules, n_clusters
        self._importance: dict[str, NDArray[Any]] = {}

    def fit_posthoc(
        self, X_ref_scaled: Any, X_test_scaled: Any = None
    ) -> "SoftLogitANDPosthocExplainer":
        """Group the rules into themes, and measure the importance of the columns.

        Parameters
        ----------
        X_ref_scaled
            Scaled reference rows, usually the training rows. They are the split "train".
        X_test_scaled
            Scaled rows on which to measure the importance again, as the split "test".
        """

        from syllog.explain.interventions.network_subjects import NetworkSubject

        self._subject = NetworkSubject(self.model, self.feature_names, self._phrase())
        wording = self._subject.wording
        self._weights = as_array(self.model.layers[0].rules.weights())
        activations, importance = self._survey(X_ref_scaled)
        self._importance = {"train": importance}
        if X_test_scaled is not None:
            self._importance["test"] = self._survey(X_test_scaled)[1]
        self._usual = activations.mean(axis=0)
        themes = find_themes(activations, self.n_clusters)
        self._members = np.unique(themes)[:, None] == themes
        self._rule_texts = wording.rules(range(len(themes)))
        self._theme_texts = wording.votes(self._members @ self._weights)
        return self

    def report(self, x: Any, y_true01: float | None = None, x_is_scaled: bool = False) -> Report:
        """The rules and themes with the largest impact on one row, each found by dropping it.

        Parameters
        ----------
        x
            The row.
        y_true01
            Its true value, to show beside the prediction.
        x_is_scaled
            Whether the row has been through `x_scaler` already.
        """
        import pandas as pd

        self._require("train")
        row = self.model.as_rows(x)
        if self.x_scaler is not None and not x_is_scaled:
            named = getattr(self.x_scaler, "feature_names_in_", None)
            row = self.x_scaler.transform(
                row if named is None else pd.DataFrame(row, columns=named)
            )
        study = RowUnderStudy(self._subject, np.asarray(row))
        every = np.arange(self._subject.n_rules)
        impacts = study.score - study.under(study.without_each(every), freeze=False)[0]
        shown = np.argsort(-np.abs(impacts), kind="stable")[: self.k_rules]
        keep = np.vstack([study.only(every[:0]), study.only(shown), ~self._members])
        constant, alone, *without_theme = study.under(keep, freeze=False)[0].tolist()
        rules = {
            "rule": shown,
            "impact": impacts[shown],
            "activation": study.activations[shown],
            "usual_activation": self._usual[shown],
            "text": [self._rule_texts[rule] for rule in shown],
        }
        by_theme = study.score - np.array(without_theme)
        order = np.argsort(-np.abs(by_theme), kind="stable")
        themes = {
            "cluster": order,
            "impact": by_theme[order],
            "n_rules": self._members.sum(axis=1)[order],
            "text": [self._theme_texts[theme] for theme in order],
            "rules": [np.flatnonzero(self._members[theme]).tolist() for theme in order],
        }
        meta = {
            "prediction": study.prediction,
            "truth": y_true01,
            "score": study.score,
            "score_shown": alone,
            "score_constant": constant,
            "share_shown": float(np.abs(impacts[shown]).sum() / (np.abs(impacts).sum() or 1)),
        }
        tables = {"rules": pd.DataFrame(rules), "cluster_themes": pd.DataFrame(themes)}
        return Report(_markdown(study, meta, rules, themes), tables, meta)

    def global_feature_importance_mass_weighted(
        self, split: str = "train", topn: int | None = None
    ) -> "pd.DataFrame":
        """Each `feature` and its `importance`, largest first; they sum to 1.

        A rule matters by how much its impact varies over the rows. It passes that on to the
        columns, by their share in how much its vote varies.

        Parameters
        ----------
        split
            "train" or "test": the rows of `fit_posthoc` that count.
        topn
            How many columns to list, by default all.
        """
        import pandas as pd

        self._require(split)
        order = np.argsort(-self._importance[split], kind="stable")[:topn]
        names = [self.feature_names[at] for at in order]
        return pd.DataFrame({"feature": names, "importance": self._importance[split][order]})

    def _require(self, split: str) -> None:
        if split not in self._importance:
            raise SyllogError(
                f"there are no {split!r} rows: call fit_posthoc(X_ref_scaled) for 'train', "
                "and give it X_test_scaled for 'test'"
            )

    def _survey(self, X: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        """The activations on these rows, and the columns' importance."""

        from syllog.nn import evaluating

        rows = self.model.as_rows(X)
        if len(rows) < 2:
            raise SyllogError("themes and importance need many rows: give the training rows")
        rows = rows[:: -(-len(rows) // MAX_REFERENCE_ROWS)]
        activations = self._subject.run(rows)[1]
        with evaluating(self.model):
            x = self.model.head.bias.new_tensor(np.ascontiguousarray(rows))
            logits = as_array(self.model.facts(x))
        shape = self.model.facts[0].thresholds.shape
        mass = column_mass(self._weights.reshape(-1, *shape), logits.reshape(-1, *shape))
        head = as_array(self.model.head.weight)
        reach = np.abs(head[:, 0]) if head.shape[1] == 1 else np.ptp(head, axis=1)
        swing = reach * np.abs(activations - activations.mean(axis=0)).mean(axis=0)
        importance = (swing @ mass).astype(np.float64)
        return activations, importance / (importance.sum() or 1)

    def _phrase(self) -> Any:
        """NetworkWording for the network's thresholds in raw units."""

        from syllog.nn import comparison

        scaled = as_array(self.model.facts[0].thresholds).astype(np.float64)
        raw = scaled if self.x_scaler is None else self.x_scaler.inverse_transform(scaled.copy())
        raw = np.asarray(raw)

        def phrase(column: int, threshold: float, above: bool) -> str:
            value = raw[np.abs(scaled[:, column] - threshold).argmin(), column]
            return comparison(self.feature_names[column], value, above)

        return phrase


def _markdown(
    study: RowUnderStudy, meta: dict[str, Any], rules: dict[str, Any], themes: dict[str, Any]
) -> str:
    if study.subject.classes is None:
        title, score = f"{meta['prediction']:.4g}", "the prediction"
    else:
        chance = study.values[0, study.decision]
        title = f"class {meta['prediction']}, with probability {chance:.1%}"
        score = "that class's lead in logits"
    truth = "" if meta["truth"] is None else f" (true value: {meta['truth']:g})"
    lines = [
        f"## Prediction: {title}{truth}",
        "",
        f"The score, {score}, is {meta['score']:+.3g}. The {len(rules['rule'])} rules below, of "
        f"{study.subject.n_rules}, carry {meta['share_shown']:.0%} of all rules' impact on it. "
        f"With them alone it is {meta['score_shown']:+.3g}, and with no rule "
        f"{meta['score_constant']:+.3g}.",
        "Each rule is a weighted vote, not a conjunction: it can be active while some of its "
        "conditions fail. An impact is what the score loses without that rule or theme.",
        "",
        "| rule | impact | activation (usual) | what it weighs |",
        "| ---: | ---: | ---: | --- |",
        *(
            f"| {rule} | {impact:+.3g} | {now:.2f} ({usual:.2f}) | {_as_text(text)} |"
            for rule, impact, now, usual, text in zip(*rules.values(), strict=True)
        ),
        "",
        "| theme | impact | rules | what they weigh together |",
        "| ---: | ---: | ---: | --- |",
    ]
    for theme, impact, size, text, _ in list(zip(*themes.values(), strict=True))[:SHOWN_THEMES]:
        lines.append(f"| {theme} | {impact:+.3g} | {size} | {_as_text(text)} |")
    return "\n".join(lines)


def _as_text(cell: str) -> str:
    """A column's name must not become markup."""
    return _MARKUP.sub(lambda mark: _ENTITIES.get(mark[0], "\\" + mark[0]), cell)
