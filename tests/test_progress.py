import io
import sys

import pytest

from syllog import RuleClassifier, progress
from tests.learn.tables import loans


@pytest.mark.parametrize(
    ("terminal", "quiet", "shown"), [(True, 0, True), (True, 1e9, False), (False, 0, False)]
)
def test_only_a_long_fit_in_a_terminal_shows_a_bar(monkeypatch, terminal, quiet, shown):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "QUIET_SECONDS", quiet)
    monkeypatch.setenv("TERM", "xterm")
    RuleClassifier().fit(*loans(500)[:2])
    assert ("Learning rules" in stream.getvalue()) == shown
