"""The three ways in which rules are found, and the choice among them.

The search first finds the rules that the labels *prove*. What happens next depends on the table:

- `exact`: the labels follow a policy, and rules that each hold on one class describe it.
- `proved`: a few strong rules are the whole story, and smooth curves beside them would add nothing.
- `taught`: many weak effects add up. A teacher estimates them all, and rules are fitted to it.

Models are compared by their description length: the nats that it takes to write down a model, and
then the labels with its help.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.special import expit

from syllog.learn.constraints.start import Given, Start
from syllog.learn.objectives.protocol import ROWS_FOR_A_WEIGHT
from syllog.learn.objectives.squared_error import SquaredError
from syllog.learn.objectives.tails import has_heavy_tail, is_mostly_noise, tamed
from syllog.learn.objectives.task import Task
from syllog.learn.search.candidates import Candidates, Manners
from syllog.learn.search.conditions import Rule, is_single, variants
from syllog.learn.search.counting import count_policy
from syllog.learn.search.draft import Draft, Limits, Model, Weighted
from syllog.learn.search.path import Step, ever_better, growing, shrinking, smallest_good
from syllog.learn.search.proof import marginal, policy, prove, stake, tidy
from syllog.learn.search.weights import left_out_scores
from syllog.learn.teacher.rows import lesson_rows
from syllog.learn.teacher.teacher import Teacher, teach
from syllog.rules import Floats

CLEAR = 3.0  # nats, or odds of 20 to 1, by which one description must beat another
MARGIN = 0.01  # of what it explains, by which the teacher must beat the proved rules, being longer
FEW_CURVES = 3  # Where curves can replace more proved rules than this, the truth is smooth.
PRICE = 5e-4  # of the stake, which a condition must gain to be in the default model
# On top comes this share of what is explained, up to these nats. It keeps out effects that are
# as likely to be chance as not, but leaves a table of few rows its weak ones.
SMALL_SHARE, SMALL_PRICE = 0.003, 0.8
BEYOND = 3.0  # The path goes on until the price is this many times lower.
LABEL_SHARE = 0.1  # of each row's own label in the target, which corrects a teacher's bias
ROUGH_RULES = 13  # So many fit in one vector of lanes.
SHORT = 10  # Up to this size, what the path has skipped is searched anew from no rules.
LEAP = 3  # sizes that the path of taught rules may skip before that happens
TAUGHT_RIDGE = 0.02
TAUGHT_MANNERS = Manners(rows=10, distinct=0.08, widest=0.5, narrowing=0.03, further=0.3)


@dataclass(frozen=True)
class Found:
    """Models of each size, the size to take by default, and how they came about.

    `evidence` is the nats by which the best description beats one with no new rule. `task` is what
    was fitted, which has extreme targets clipped.
    """

    strategy: str
    steps: dict[int, Step]
    size: int
    evidence: float
    task: Task
    candidates: Candidates


@dataclass(frozen=True)
class Search:
    """One search of a table. `report` takes the share of the work that is done.

    A rough search proves only the largest effects, in a fraction of the time.
    """

    candidates: Candidates
    start: Start
    given: Given
    limits: Limits
    report: Callable[[float], None]
    is_rough: bool = False

    def from_labels(self, task: Task) -> Found:
        search, task, proved = self.proved(task)
        return search._from_proved(task, proved)

    def proved(self, task: Task) -> tuple["Search", Task, Draft]:
        """The rules that the labels prove, after the search and the task that suit the noise."""
        proved = self._prove(task)
        if task.objective.tames_tails and has_heavy_tail(task):
            (rules, _), scores = proved.model[0], proved.scores()
            left_out = left_out_scores(proved.design(0, rules), proved.task, scores)
            if is_mostly_noise(task, left_out):
                # Those rules have gathered large values, so the clipping starts from none.
                flat, rows = tamed(task, task.no_rules())
                search = self._wary(rows, flat.targets[0] - flat.targets.mean())
                task = tamed(task, search._prove(flat).scores())[0]
                return search, task, search._prove(task)
        return self, task, proved

    def from_scores(self, task: Task) -> Found:
        """Imitate a model whose predictions are the task's targets, and who is thus the teacher."""
        proved = self._prove(task)
        scores = task.objective.scores_for(task.targets)
        teacher = Teacher(proved.task, scores, tuple(proved.users), 0.0, 0.0, ())
        return self._taught(teacher, stake(proved.task, proved.scores()), np.inf)

    def _wary(self, rows: float, errors: Floats) -> "Search":
        """The search for noise with a heavy tail, in which a rule needs so many rows."""
        old = self.candidates
        manners = Manners(max(rows, old.manners.rows), noise=errors**2 / np.mean(errors**2))
        wary = Candidates(old.space, old.data, old.weight, manners, old.workers)
        return replace(self, candidates=wary)

    def _prove(self, task: Task) -> Draft:
        if self.is_rough:
            return prove(self.candidates, task, self.given, ROUGH_RULES, rounds=1)
        # The limits come later: a rule that the model has no room for may still mislead others.
        return prove(self.candidates, task, self.given, 2 * int(self.limits.rules) + 20)

    def _from_proved(self, task: Task, proved: Draft) -> Found:
        exact = policy(proved)
        proved = count_policy(exact or proved) or exact or proved
        self.report(0.5)
        length, nothing = proved.length(), proved.task.surprise(task.no_rules())
        # A few rows are separated by many rules, so the rules must also be far shorter than they.
        is_exact = proved.task.is_separated_by(proved.scores()) and 3 * length < nothing
        if is_exact and not self._fits(proved):
            prices = self.candidates.prices
            tidy(proved)  # Rules that merge may fit after all.
            self.candidates.prices = prices
        if (fits := self._fits(proved)) and is_exact:
            return self._as_proved("exact", proved, nothing - length)
        teacher = teach(proved)
        self.report(0.7)
        replaced = [rule for rule in proved.users if rule not in teacher.rules]
        # A category or a yes/no column has no smoother form than its rule.
        curves = [x for x in replaced if not is_single(x) or self._has_many_values(x[0].column)]
        explained = nothing - proved.task.surprise(teacher.scores)
        if (
            fits
            and length + CLEAR < teacher.length + MARGIN * explained
            and marginal(proved) <= len(proved.users) // 4
            and (exact or (len(curves) <= FEW_CURVES and all(map(is_single, curves))))
        ):
            return self._as_proved("proved", proved, nothing - length)
        return self._taught(teacher, stake(teacher.task, teacher.scores), nothing - teacher.length)

    def _has_many_values(self, column: int) -> bool:
        data = self.candidates.data
        return not data.n_levels[column] and data.n_bins[column] > 3

    def _fits(self, draft: Draft) -> bool:
        return len(draft.users) <= self.limits.rules and draft.size <= self.limits.size

    def _as_proved(self, strategy: str, draft: Draft, evidence: float) -> Found:
        tidy(draft)
        draft.converge()
        task, scores, size = draft.task, draft.scores().copy(), draft.size
        freedom = sum(map(draft.candidates.nats, draft.users)) / 2  # A searched rule overfits so.
        teacher = Teacher(task, scores, (), 0.0, freedom, ())
        pool, models = self._pool([*draft.users]), shrinking(draft)
        steps = _steps(models, draft, teacher, scores, task.weight, len(task.weight))
        if len(models) <= size:
            # Dropping whole rules skips sizes, and a few long rules are not the best short model.
            limits = Limits(self.limits.rules, min(size - 1, SHORT))
            short = Draft(self.candidates, task, self.given, limits, draft.ridge)
            most = task.surprise(task.no_rules()) - task.surprise(scores)
            models = growing(short, pool, most / 5, most / 100, task.surprise(scores))
            for at, step in _steps(
                models, short, teacher, scores, task.weight, len(task.weight)
            ).items():
                steps[at] = min(steps.get(at, step), step, key=lambda x: x.shortfall)
            steps = ever_better(steps, size)
        return Found(strategy, steps, size, evidence, task, self.candidates)

    def _taught(self, teacher: Teacher, at_stake: float, evidence: float) -> Found:
        real, task = self.candidates, teacher.task
        hessian = task.derivatives(teacher.scores)[1]
        importance = np.sqrt(hessian.sum(axis=0) * task.weight)
        rows = lesson_rows(real.data, importance, may_cross=bool(teacher.parts))
        weight = task.weight[rows.parents] * rows.share
        manners = TAUGHT_MANNERS._replace(rows=max(real.manners.rows, TAUGHT_MANNERS.rows))
        counted = real.weight[rows.parents] * rows.share  # A task may also weigh by exposure.
        candidates = Candidates(real.space, rows.data, counted, manners, real.workers, real)
        given = self.start.given(rows.table(self.start.table))
        scores = teacher.scores_on(rows, candidates, given)
        soft = task.objective.expected(scores)
        if rows.n_real == real.data.n_rows:  # Among thinned rows, the labels would be too noisy.
            own = slice(rows.n_real)
            soft[:, own] += LABEL_SHARE * (task.targets - soft[:, own])
        lesson = task.taught(soft, weight)
        explained = task.surprise(task.no_rules()) - task.surprise(teacher.scores)
        price = PRICE * at_stake + np.clip(SMALL_SHARE * explained, 0.005, SMALL_PRICE)
        stand_in, first = _stand_in(lesson, scores), max(at_stake / 5, price)
        least_loss = lesson.surprise(scores) if stand_in is lesson else 0.0

        def grown(limits: Limits) -> dict[int, Model]:
            draft = Draft(candidates, stand_in, given, limits, TAUGHT_RIDGE)
            return growing(draft, self._pool(teacher.rules), first, price / BEYOND, least_loss)

        models = grown(self.limits)
        # A long rule skips sizes, and the model below it is then far from the best short one.
        if leaps := [b for a, b in pairwise(sorted(models)) if b - a > LEAP and a < SHORT]:
            models = grown(self.limits._replace(size=min(leaps[-1] - 1, SHORT))) | models
        draft = Draft(candidates, lesson, given, self.limits, TAUGHT_RIDGE)
        steps = _steps(models, draft, teacher, scores, weight, rows.n_real, expit(evidence))
        size = smallest_good(steps, price)
        if rows.n_real < real.data.n_rows:
            steps[size] = steps[size]._replace(model=self._on_all_rows(steps[size].model, teacher))
        if evidence < CLEAR and not task.objective.can_separate:
            # A few large amounts can make any column look strong. So the model is averaged with
            # that of no rules, each by its chance of being right.
            steps = {at: _shrunk(step, float(expit(evidence))) for at, step in steps.items()}
        return Found("taught", steps, size, evidence, task, real)

    def _pool(self, rules: Sequence[Rule]) -> list[Rule]:
        return [variant for rule in rules for variant in variants(rule, self.candidates.data)]

    def _on_all_rows(self, model: Model, teacher: Teacher) -> Model:
        """Refit the weights. The more rows there are for each, the more the labels count."""
        task, n_weights = teacher.task, sum(len(own.weights) for own in model)
        share = task.weight.sum() / (task.weight.sum() + ROWS_FOR_A_WEIGHT * n_weights)
        soft = task.objective.expected(teacher.scores)
        mixed = task.taught(soft + max(share, LABEL_SHARE) * (task.targets - soft), task.weight)
        return Draft(self.candidates, mixed, self.given, self.limits, TAUGHT_RIDGE).refitted(model)


def _shrunk(step: Step, share: float) -> Step:
    """The step with this share of each new rule's weight. Finishing refits the base."""
    model = tuple(
        Weighted(
            rules, weights * np.append(np.ones(len(weights) - len(rules)), [share] * len(rules))
        )
        for rules, weights in step.model
    )
    return step._replace(model=model)


def _stand_in(lesson: Task, scores: Floats) -> Task:
    """For one output, least squares on the teacher's scores, which is quicker than the true loss.

    Rows count by the root of their hessian. The hessian itself would leave sure rows out of
    account, though a short model is not sure of them, and must still rank them.
    """
    if len(scores) > 1:
        return lesson
    residual, hessian = lesson.derivatives(scores)
    weight = np.sqrt(hessian[0] * lesson.weight)
    weight *= hessian.sum() / weight.sum()
    least = lesson.weight * weight.sum() / lesson.weight.sum() / 4
    return Task(SquaredError(), scores + residual / np.maximum(weight, least), weight, 1.0, True)


def _steps(
    models: dict[int, Model],
    draft: Draft,
    teacher: Teacher,
    best: Floats,
    weight: Floats,
    n_real: int,
    belief: float = 1.0,
) -> dict[int, Step]:
    """Refit and judge each model on the draft's rows, where the teacher's scores are `best`.

    A model's loss on new rows is estimated as the teacher's, which exceeds that on its own rows by
    its effective number of weights, plus the loss from taking the model for the teacher. `belief`
    is the chance that any column matters, and the estimated score counts on no more than that.
    """
    task, objective = teacher.task, teacher.task.objective
    truth = task.taught(objective.expected(best), weight)
    least, nothing = truth.surprise(best), task.surprise(task.no_rules())
    left = task.surprise(teacher.scores) + teacher.freedom
    steps, real = {}, slice(n_real)
    likely = belief * best[:, real] + (1 - belief) * task.no_rules()[:, :1]
    for size, model in models.items():
        model = draft.refitted(model, tolerance=0.01, sweeps=1)
        shortfall = truth.surprise(scores := draft.scores()) - least
        explained = max(1 - (left + shortfall) / nothing, 0.0) if nothing else 0.0
        score = objective.estimate(scores[:, real], likely, weight[real], belief * explained)
        steps[size] = Step(model, shortfall, score)
    return steps
