"""What the parser expected and what it found, in words."""

import re
from collections.abc import Iterable

from syllog.rules.literals import RESERVED, escape

# Each phrase stands for some of the grammar's terminals. An earlier phrase takes them first.
_PHRASES = {
    "a rule or a header line": "_END _FORMAT _TARGET _COLUMN $END COMMENT TILDE _OPEN _AT_LEAST "
    "WORD BACKTICKED NUMBER STRING DATE TRUE FALSE",
    "a condition": "TILDE _OPEN _AT_LEAST WORD BACKTICKED NUMBER STRING DATE TRUE FALSE",
    "a class label or the target's name": "WORD BACKTICKED NUMBER STRING DATE TRUE FALSE",
    'a value (a number, "text", a date, true or false)': "NUMBER STRING DATE TRUE FALSE",
    "a name": "WORD BACKTICKED",
    "a word": "WORD",
    "a number": "NUMBER",
    "a test (such as > 3, in {...} or is missing)": "BELOW RELATION NOT _IN _IS",
    "'to'": "_TO",
    "'if'": "_IF",
    "'in'": "_IN",
    "'not'": "NOT",
    "'missing'": "MISSING",
    "'::'": "_CONFIDENCE",
    "a range's < or <=": "BELOW",
    "a connective (&, ^ or |)": "_AND _XOR _OR",
    "'->'": "_IMPLIES",
    "'<->'": "_IFF",
    "'~'": "TILDE",
    "':'": "_COLON",
    "','": "_COMMA",
    "'('": "_OPEN",
    "')'": "_CLOSE",
    "'{'": "_OPEN_SET",
    "'}'": "_CLOSE_SET",
    "the end of the line": "$END COMMENT",
}

_HINTS = {
    "and": "write & for and",
    "or": "write | for or",
    "not": "write ~ for not",
    "=": "write == to compare",
    "'": "text goes in double quotes",
    "\u201c": "text goes in straight double quotes",
    '"': "the text has no closing quote",
    "`": "the name has no closing backtick",
    "->": "put an arrow inside a formula in parentheses",
    "<->": "put an arrow inside a formula in parentheses",
}

_NEXT = re.compile(r"""<?->|[<>=!]=|"[^"]*"|`[^`]*`|[@+-]?[\w.]+|.""")


def describe_surprise(rest: str, terminals: Iterable[str]) -> str:
    """Say that one of `terminals` was expected where a line goes on with `rest`."""
    allowed = set(terminals)
    phrases = _phrases(allowed)
    expected = " or ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))
    found = _NEXT.match(rest)
    if found is None or found[0] == "#":
        return f"expected {expected}, but the line ends"
    word = found[0][:40]
    hint = _HINTS.get(word.lower())
    if hint is None and word in RESERVED and "WORD" in allowed:
        hint = f"as a name, write `{word}` in backticks"
    elif hint is None and word.isidentifier() and "STRING" in allowed:
        hint = _HINTS["'"]
    return f"expected {expected}, found '{escape(word)}'" + (f"; {hint}" if hint else "")


def _phrases(terminals: set[str]) -> list[str]:
    phrases = []
    for phrase, members in _PHRASES.items():
        if terminals.issuperset(members.split()):
            terminals = terminals.difference(members.split())
            phrases.append(phrase)
    return phrases
