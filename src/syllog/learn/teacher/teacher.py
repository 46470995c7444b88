"""The teacher of every output, built on the rules that the labels proved."""

from dataclasses import dataclass

import numpy as np

from syllog.learn.constraints.start import Given
from syllog.learn.objectives.task import Task
from syllog.learn.search.candidates import Candidates
from syllog.learn.search.conditions import Rule, is_single, simple_tests
from syllog.learn.search.draft import Draft
from syllog.learn.teacher.curves import Curves, curves_for
from syllog.learn.teacher.rows import FEWEST_ROWS, MOST_ROWS, LessonRows
from syllog.learn.teacher.smooth import Smooth, fit_smooth
from syllog.rules import Floats

# A proved rule was chosen because it looked good on these rows. To stay beside the curves, it must
# gain this many times its cost: a step must be a true jump, and an interaction no bend in a curve.
SINGLE_BAR, JOINT_BAR = 2.0, 1.5


@dataclass(frozen=True, eq=False)
class Teacher:
    """`scores` are those of the training rows, and `task` has the noise that they leave.

    `rules` are the proved rules that stayed, and `length` the nats that it takes to write down the
    teacher and the labels. `freedom` is its effective number of weights.
    """

    task: Task
    scores: Floats
    rules: tuple[Rule, ...]
    length: float
    freedom: float
    parts: tuple[tuple[tuple[Rule, ...], Curves, Smooth], ...]

    def scores_on(self, rows: LessonRows, candidates: Candidates, given: Given) -> Floats:
        """The scores of these rows, on which `candidates` and `given` have the rules' truth."""
        if rows.n_real == len(rows.parents):
            return self.scores[:, rows.parents]
        scores = given.held_scores()
        for score, free, (rules, curves, fit) in zip(scores, given.free, self.parts, strict=True):
            design = [candidates.truth(()), *given.truth[free], *map(candidates.truth, rules)]
            score += fit.weights[: len(design)] @ design
            score += curves.score(fit.weights[len(design) :], rows.sources)
        return scores


def teach(proved: Draft) -> Teacher:
    """Fit each output in turn, with the others held."""
    candidates, task, given = proved.candidates, proved.task, proved.given
    scores, held = proved.scores().copy(), given.held_scores()
    if len(task.weight) > MOST_ROWS:  # The search goes on with fewer rows. The curves need room.
        proved.release()
    parts, length, freedom = [], 0.0, 0.0
    kept: dict[Rule, None] = {}
    for output, (rules, _) in enumerate(proved.model):
        loss, score = task.loss(output, scores, held[output]), scores[output] - held[output]
        needed = {test.column for rule in rules for test in simple_tests(rule)}
        design = proved.design(output, rules)
        curves = curves_for(candidates, design, needed, *loss.derivatives(score))
        bars = [proved.cost(output, x) * (SINGLE_BAR if is_single(x) else JOINT_BAR) for x in rules]
        design = curves.design[: len(design)]  # The same truths, without the second copy.
        fit = fit_smooth(curves, loss, score, np.array(bars))
        scores[output] = fit.score + held[output]
        kept |= {rule: None for rule, stays in zip(rules, fit.kept, strict=True) if stays}
        length += fit.length + proved.ridge * (fit.weights[1 : len(design)] ** 2).sum() / 2
        freedom += fit.freedom
        if len(score) < FEWEST_ROWS:  # The blocks are large, and only crosses need them again.
            parts.append((rules, curves, fit))
    length += task.surprise(scores) + sum(map(candidates.nats, kept))
    return Teacher(task.with_noise_of(scores), scores, tuple(kept), length, freedom, tuple(parts))
