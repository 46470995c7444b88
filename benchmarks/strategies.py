"""Making the learner take one strategy whatever the table, to measure what its choice adds.

No setting does this, since no user should need it, so the method that chooses is replaced.
"""

from math import inf
from unittest.mock import patch

from syllog.learn import strategies


def _proved(search, task, proved):
    return search._as_proved("proved", proved or search._prove(task), inf)


def _taught(search, task, proved):
    teacher = strategies.teach(proved or search._prove(task))
    return search._taught(teacher, strategies.stake(teacher.task, teacher.scores), inf)


def only(strategy):
    """A context in which every fit takes the strategy "proved", or every fit "taught"."""
    choice = {"proved": _proved, "taught": _taught}[strategy]
    return patch.object(strategies.Search, "_from_proved", choice)
