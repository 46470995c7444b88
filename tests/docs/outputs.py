"""Compares an `output` block of the manual with what its sample printed, and brings it up to date.

A line of `...` in a block stands for any number of lines. Blank lines, runs of spaces and timings
are ignored. Words must be equal, and numbers nearly so, since processors round differently.
"""

import re
from difflib import SequenceMatcher
from functools import cache

GAP = "..."
TIMING = re.compile(r"\b\d[\d.,]* ?(?:[mµ]?s|seconds?)\b")
# The digits in a name, a code or a date are part of a word.
NUMBER = re.compile(r"(?<![\w.])(?<!\d-)([-+]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?)(?!\w|-\d)")
# Two numbers agree if they differ by this share, or by this much in the last decimal shown.
RELATIVE_TOLERANCE, LAST_DECIMAL_TOLERANCE = 0.02, 2


def words_and_numbers(line):
    parts = NUMBER.split(TIMING.sub("TIME", line))
    return tuple(" ".join(part.split()) for part in parts[::2]), parts[1::2]


def same_number(shown, printed):
    a, b = (float(text.replace(",", "")) for text in (shown, printed))
    digits, _, exponent = shown.partition("e")
    decimals = len(digits.partition(".")[2])
    last = 10.0 ** (int(exponent or 0) - decimals) if decimals else 0
    allowed = max(RELATIVE_TOLERANCE * abs(a), LAST_DECIMAL_TOLERANCE * last)
    return abs(a - b) <= allowed * (1 + 1e-9)


def same_line(shown, printed):
    (words, numbers), (real_words, real_numbers) = map(words_and_numbers, (shown, printed))
    return words == real_words and all(map(same_number, numbers, real_numbers))


def agrees(block, output):
    """Whether the block is a true picture of the output."""
    shown, printed = ([x for x in text.splitlines() if x.strip()] for text in (block, output))

    @cache
    def agrees_from(i, j):
        if i == len(shown):
            return j == len(printed)
        if shown[i].strip() == GAP:
            return any(agrees_from(i + 1, k) for k in range(j, len(printed) + 1))
        return j < len(printed) and same_line(shown[i], printed[j]) and agrees_from(i + 1, j + 1)

    return agrees_from(0, 0)


def rewritten(block, output):
    """The output, with `...` for those of its lines that the old block left out."""
    shown, printed = ([x.rstrip() for x in text.splitlines()] for text in (block, output))
    lines = []
    for kind, i, i_end, j, j_end in alignment(shown, printed):
        old, new = shown[i:i_end], printed[j:j_end]
        gaps = [at for at, line in enumerate(old) if line.strip() == GAP]
        if kind != "equal" and gaps:
            # As many lines stay before and after the gap as the old block had there.
            before, after = gaps[0], len(old) - gaps[-1] - 1
            if len(new) > before + after:
                new = [*new[:before], GAP, *new[len(new) - after :]]
        lines += new
    return "".join(f"{line}\n" for line in "\n".join(lines).strip("\n").splitlines())


def alignment(shown, printed):
    """Pairs lines that are not blank by their words, since their figures may have changed."""
    keys = [
        [words_and_numbers(line)[0] if line else object() for line in lines]
        for lines in (shown, printed)
    ]
    return SequenceMatcher(None, *keys, autojunk=False).get_opcodes()
