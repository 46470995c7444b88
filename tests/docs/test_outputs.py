"""The check of the manual's outputs lets rounding pass, and nothing else."""

import pytest

from tests.docs.outputs import agrees, rewritten
from tests.docs.samples import run_shell, samples

PRINTED = "Read 2,000 rows in 0.3 s\n\n+0.952 if x1 > 4\n-0.01 if day > 2023-01-05\nAUC 0.81\n"


@pytest.mark.parametrize(
    ("block", "is_true"),
    [
        (PRINTED, True),
        ("Read  2,000 rows in 12 s\n+0.95   if x1 > 4\n...\n", True),
        ("...\n+0.01 if day > 2023-01-05\n...\nAUC 0.82\n...\n", True),
        ("", False),
        ("Read 2,000 rows in 0.3 s\n", False),
        ("...\nAUC 0.85\n", False),
        ("...\nGini 0.81\n", False),
        ("...\n-0.952 if x1 > 4\n...\n", False),
        ("...\n+0.952 if x2 > 4\n...\n", False),
        ("...\n+0.952 if x1 > 5\n...\n", False),
        ("...\n-0.01 if day > 2024-01-05\n...\n", False),
        ("...\nAUC 0.81\n...\n+0.952 if x1 > 4\n...\n", False),
    ],
)
def test_a_block_agrees_only_with_what_was_printed(block, is_true):
    assert agrees(block, PRINTED) == is_true
    assert agrees(rewritten(block, PRINTED), PRINTED)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", PRINTED),
        ("...\n+0.5 if x1 > 9\n...\nAUC 0.6\n", "...\n+0.952 if x1 > 4\n...\nAUC 0.81\n"),
        ("Other words\n...\nGini 0.6\n", "Read 2,000 rows in 0.3 s\n...\nAUC 0.81\n"),
    ],
)
def test_a_rewritten_block_keeps_its_gaps(old, new):
    assert rewritten(old, PRINTED) == new


def test_a_shell_sample_has_real_streams_and_exit_statuses():
    code = "syllog --version | cut -c 1-6\nsyllog nothing 2>/dev/null || echo $?\n"
    (sample,) = samples(f"```sh\n{code}```\n\n```output\nsyllog\n2\n```\n")
    assert run_shell(sample) == sample.output
    with pytest.raises(AssertionError, match="syllog: error"):
        run_shell(sample._replace(code="syllog nothing"))
