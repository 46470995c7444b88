"""Which estimator the options of a fit describe. A new kind of model is one more case here."""

from collections.abc import Callable
from typing import Any

from syllog.errors import SyllogError
from syllog.learn import (
    WRONG,
    AlertRules,
    RuleClassifier,
    RuleRegressor,
    RuleSurvival,
    ScorecardClassifier,
)
from syllog.review.dataset import Dataset
from syllog.review.entries import parse_constraints
from syllog.review.fit_options import FitOptions
from syllog.review.targets import could_be_codes, holds_classes
from syllog.rules import RuleSet
from syllog.tables import find_column


def estimator_for(
    options: FitOptions, dataset: Dataset, start: RuleSet | None, tell: Callable[[str], None]
) -> Any:
    """The unfitted estimator. `start` holds the rules to keep, and `tell` hears of any guess."""
    keep = [find_column(list(dataset.X), name) for name in options.keep]
    if options.inducer is not None:
        from syllog.induce.estimator import ZeroShotRuleClassifier

        return ZeroShotRuleClassifier(positive=options.positive, keep=keep, **options.inducer)

    limits = parse_constraints(dataset.X, options)
    limits |= {"min_coverage": options.min_coverage}
    limits["alone"] = [find_column(list(dataset.X), name) for name in options.alone]
    shared: dict[str, Any] = {"start_from": start, "keep": keep, "random_state": options.seed}
    shared |= {"max_rules": options.max_rules}
    if options.max_conditions is not None:
        shared |= {"max_conditions": options.max_conditions}
    if options.alerts is not None:
        positive = WRONG if options.errors_of else options.positive
        return AlertRules(**options.alerts, positive=positive, **limits, **shared)

    limits |= {"hold_weights": options.hold_weights}
    if options.network and (options.size is not None or not options.ramps):
        raise SyllogError("--model takes no --size and no --no-ramps; limit it with --max-rules")
    if options.network and (start is not None or any(limits.values())):
        raise SyllogError("--model takes no constraints and no --start-from; leave one side out")
    names = ("points", "odds", "pdo", "max_points")
    scale = {name: value for name in names if (value := getattr(options, name)) is not None}
    if options.scorecard:
        card = _scorecard(options).set_params(**scale, start_from=start, keep=keep)
        return card.set_params(**{name: x for name, x in limits.items() if name != "alone"})
    for name in scale:
        raise SyllogError(f"--{name.replace('_', '-')} shapes a scorecard; add --scorecard")
    if options.exposure or options.loss:
        _check_is_regression(options)
    if options.event or (start is not None and start.header and start.header.baseline):
        model = _for_event(options)
    elif _wants_classes(options, dataset, start, tell):
        class_weight: Any = "balanced" if options.balanced else None
        model = RuleClassifier(positive=options.positive, class_weight=class_weight)
    elif options.balanced:
        raise SyllogError("--balanced weighs classes, and this is a regression; leave it out")
    elif options.positive:
        raise SyllogError("--positive names a class, and this is a regression; leave it out")
    else:
        model = RuleRegressor(loss=options.loss or "auto")
    model.set_params(**limits, **shared, max_size=options.size, ramps=options.ramps)
    if options.network:
        from syllog.nn import through_network

        return through_network(options.network, model)
    return model


def _scorecard(options: FitOptions) -> Any:
    """No ramps and one column to a rule meet any `--max-conditions`, `--alone` or `--no-ramps`."""
    for name in ("network", "exposure", "loss", "event"):
        if getattr(options, name, None):
            option = "model" if name == "network" else name
            raise SyllogError(f"--scorecard takes no --{option}; leave one of them out")
    if options.task == "regression":
        raise SyllogError("a scorecard predicts one of two classes; leave out --task regression")
    return ScorecardClassifier(
        max_rules=options.max_rules,
        max_size=options.size,
        positive=options.positive,
        class_weight="balanced" if options.balanced else None,
        random_state=options.seed,
    )


def _check_is_regression(options: FitOptions) -> None:
    option = "--exposure" if options.exposure else "--loss"
    if options.task == "classification" or options.positive:
        raise SyllogError(f"{option} is for a number to predict, and not for classes; leave it out")
    if options.network:
        raise SyllogError(f"--model takes no {option}; leave one of them out")


def _for_event(options: FitOptions) -> Any:
    if not options.event:
        raise SyllogError("the rules to start from are about the time to an event; add --event")
    others = {"--model": options.network, "--task classification": options.task == "classification"}
    for name in ("balanced", "positive", "cost", "rate", "exposure", "loss", "scorecard"):
        others[f"--{name}"] = getattr(options, name, None)
    for name in filter(others.get, others):
        raise SyllogError(f"--event learns hazard ratios, and takes no {name}; leave one out")
    return RuleSurvival()


def _wants_classes(
    options: FitOptions, dataset: Dataset, start: RuleSet | None, tell: Callable[[str], None]
) -> bool:
    """Whole numbers can be classes or amounts, so a guess between the two is always told."""
    if options.exposure or options.loss:
        return False
    if options.task or options.positive:
        return options.task != "regression"
    if start is not None and start.header:
        return bool(start.classes)
    guess = holds_classes(dataset.X, dataset.y)
    if could_be_codes(dataset.y) and dataset.y.nunique() > 2:
        tell(
            "taking the target's numbers as classes; --task regression takes them as amounts"
            if guess
            else "taking the target's whole numbers as amounts, in a regression; "
            "--task classification takes them as classes"
        )
    return guess
