"""What is timed of scorecards, alerts, times to an event and counts, as in `calls.py`."""

from functools import partial

import syllog
from benchmarks.speed.calls import commands
from benchmarks.speed.case import with_outcomes

MOST_COMMAND_ROWS = 100_000


def scorecards(models, case):
    X, y = case.X, case.y
    yield "`ScorecardClassifier.fit`", partial(syllog.ScorecardClassifier().fit, X, y)
    bedside = syllog.ScorecardClassifier(max_points=5, max_size=5)
    yield "the same, a bedside score", partial(bedside.fit, X, y)
    card = syllog.ScorecardClassifier().fit(models.X, models.y).rules_
    yield "`rules.points`", partial(card.points, X)
    yield "`rules.reasons`, by column", partial(card.reasons, X, by="column")
    yield "`write_report`", partial(syllog.write_report, card, X, y, case.folder / "r.html")
    yield from _fit_command(models, case, "fit loans.parquet --target risk --scorecard")


def alerts(models, case):
    X, y = case.X, case.y
    yield "`AlertRules.fit`", partial(syllog.AlertRules().fit, X, y)
    rules = syllog.AlertRules().fit(models.X, models.y).rules_
    yield "`rules.predict`", partial(rules.predict, X)
    yield "`rules.reasons`", partial(rules.reasons, X, 1)
    yield "`measure_alerts`", partial(syllog.measure_alerts, rules, X, y)
    yield "`errors_of`", partial(syllog.errors_of, models.rules, X, y)
    yield from _fit_command(models, case, "alerts loans.parquet --target risk")


def survival(models, case):
    def parted(frame):
        table = with_outcomes(frame, "months", "defaulted")
        outcome = table[["months", "defaulted"]].set_axis(["time", "event"], axis=1)
        return table, table.drop(columns=["months", "defaulted"]), outcome

    table, X, y = parted(case.frame)
    yield "`RuleSurvival.fit`", partial(syllog.RuleSurvival().fit, X, y)
    rules = syllog.RuleSurvival().fit(*parted(models.frame)[1:]).rules_
    yield "`rules.predict_survival`, three times", partial(rules.predict_survival, X, [6, 12, 24])
    yield "`write_report`", partial(syllog.write_report, rules, X, y, case.folder / "r.html")
    table.to_parquet(case.folder / "times.parquet")
    rules.save(case.folder / "times.rules")
    yield from _fit_command(models, case, "fit times.parquet --target months --event defaulted")
    yield from commands(models, case, "predict times.rules times.parquet --horizon 12 -o s.parquet")


def counts(models, case):
    def fit(table):
        X, y = table.drop(columns="claims"), table["claims"]
        return syllog.RuleRegressor(loss="poisson").fit(X, y, exposure="years")

    table = with_outcomes(case.frame, "years", "claims")
    yield "`RuleRegressor.fit`, Poisson with an exposure", partial(fit, table)
    rules = fit(with_outcomes(models.frame, "years", "claims")).rules_
    yield "`rules.predict`", partial(rules.predict, table)
    page = case.folder / "r.html"
    yield "`write_report`", partial(syllog.write_report, rules, table, table["claims"], page)
    table.to_parquet(case.folder / "claims.parquet")
    yield from _fit_command(models, case, "fit claims.parquet --target claims --exposure years")


def _fit_command(models, case, line):
    """On a large table such a command is two of the fits above, and would add a minute to a run."""
    for label, call in commands(models, case, line):
        yield label, call if len(case.X) <= MOST_COMMAND_ROWS else None
