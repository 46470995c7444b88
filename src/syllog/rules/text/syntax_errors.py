"""What the parser expected and what it found, in words."""

import re
from collections.abc import Iterable

from syllog.rules.literals import RESERVED, escape

# Each phrase stands for some of the grammar's terminals. An earlier phrase takes them first.
_PHRASES = {
    "a rule or a header line": "_END _FORMAT _TARGET _COLUMN _CONSTRAINT _READ _FIT _COVERS $END "
    "_SURVIVAL RECORD _TRAINING _OPEN_HEADS "
    "COMMENT TILDE _OPEN _AT_LEAST WORD BACKTICKED NUMBER STRING DATE TRUE FALSE",
    "a condition": "TILDE _OPEN _AT_LEAST WORD BACKTICKED NUMBER STRING DATE TRUE FALSE",
    "a class label or the target's name": "WORD BACKTICKED NUMBER STRING DATE TRUE FALSE",
    'a value (a number, "text", a date, true or false)': "NUMBER STRING DATE TRUE FALSE",
    "a name": "WORD BACKTICKED",
    "a word": "WORD",
    "a number": "NUMBER",
    "a test (such as > 3, in {...} or is missing)": "BELOW RELATION NOT _IN _IS GOES",
    "'goes'": "GOES",
    "'to'": "_TO",
    "'as'": "AS",
    "'if'": "_IF",
    "'from'": "FROM",
    "'in'": "_IN",
    "'not'": "NOT",
    "'missing'": "MISSING",
    "'::'": "_CONFIDENCE",
    "a range's < or <=": "BELOW",
    "a connective (&, ^ or |)": "_AND _XOR _OR",
    "'&'": "_AND",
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

# What people write, and the fix. A pattern is tried at the place of the error; the first counts.
_HINTS = {
    r"(?i:and)\b|(?<=&)&|\u2227": "write & for and",
    r"(?i:or)\s+missing\b": "`or missing` follows a comparison, a range or a set, in lower case",
    r"(?i:or)\b|(?<=\bor )|(?<=\|)\||\u2228": "write | for or",
    r"as\b": "a ramp comes before `if`, as in +1 to y as x goes from 0 to 20 if z > 3",
    r"(?i:not)\b|!(?!=)|\xac": "write ~ for not",
    r"=>|\u2192": "write >= to compare, and -> for an arrow",
    r"=<|\u2264|\u2265": "write <= or >=",
    r"(?<=<)>|\u2260": "write != for not equal",
    r"=": "write == to compare",
    r"<?->": "put an arrow inside a formula in parentheses",
    r"(?i:between)\b|>=?\s*\w+\s*>": "write a range as 20 < age <= 35",
    r"[\u2010-\u2015\u2212]": "write a plain - for minus",
    r"//|--|/\*": "a comment starts with #",
    r"[-+]\s": "write the sign next to its number",
    r"(?<=\d)[-/.]\d+[-/.]?\d": "write a date as 2024-01-31",
    r"(?<=\d),\d|(?<=\d[, ])\d": "write numbers as 1000 or 1.5",
    r"%": "write a share as 0.45, without %",
    r"[$\xa3\u20ac]": "write numbers without a unit",
    r"(?i:null|none|nan?)\b|(?<=[=] )missing\b": "test for an empty cell with `is missing`",
    r"(?<=in )[(\[]|\[": "a set goes in braces, as in {1, 2}",
    r"}": "a set has no comma at its end",
    r"(?:True|TRUE|False|FALSE|IF|If|TO|To|IN|IS)\b": "write it in lower case",
    r"(?i:then|when|where)\b|if\b": 'a rule is one line, such as +1 to "bad" if x > 3',
    r"(?<![^\s])[&|^]": "a statement stays on one line",
    r"@": "the header lines are @syllog format, @target, @column, @read, @fit, @constraint, "
    "@open, @survival, @about, @reason, @training, @shares, @covers and @end",
    r"(?<=\d ):": "a confidence is followed by ::",
    r";": "leave it out",
    r"""[\u2018-\u201f\xab\xbb]|"[^"]*\u201d""": "text goes in straight double quotes",
    r"'": "text goes in double quotes, and a name in backticks",
    r'"(?!.*")': "the text has no closing quote",
    r"`(?!.*`)": "the name has no closing backtick",
}

_NEXT = re.compile(r"""<?->|[<>=!]=|"[^"]*"|`[^`]*`|[@+-]?[\w.]+|.""")


def describe_surprise(line: str, start: int, terminals: Iterable[str]) -> str:
    """Say that one of `terminals` was expected at this place in the line."""
    allowed = set(terminals)
    if "BACKTICKED" in allowed:  # Here these words are names like any other.
        allowed -= {"AS", "GOES", "FROM", "OR_WORD"}
    if "_IMPLIES" in allowed:  # Only a stated fact may end here, and most lines are not one.
        allowed -= {"$END", "COMMENT"}
    phrases = _phrases(allowed)
    expected = " or ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))
    found = _NEXT.match(line, start)
    if found is None or found[0] == "#":
        return f"expected {expected}, but the line ends"
    word = found[0][:40]
    known = (hint for pattern, hint in _HINTS.items() if re.compile(pattern).match(line, start))
    hint = next(known, None) or _hint_for_word(word, line[:start].rstrip(), allowed)
    if word in ("|", "^") and "_AND" in allowed and "_OR" not in allowed:
        hint = "a rule concludes all of its heads, so join them with &"
    return f"expected {expected}, found '{escape(word)}'" + (f"; {hint}" if hint else "")


def _hint_for_word(word: str, before: str, allowed: set[str]) -> str | None:
    if word in RESERVED and "WORD" in allowed:
        return f"as a name, write `{word}` in backticks"
    if word.isidentifier() and "STRING" in allowed:
        return "text goes in double quotes"
    if word.isidentifier() and "_IS" in allowed:
        return "a name with spaces goes in backticks"
    if before.endswith('"') and allowed == {"BELOW"}:
        return "a column's name goes in backticks, not in quotes"
    return None


def _phrases(terminals: set[str]) -> list[str]:
    phrases = []
    for phrase, members in _PHRASES.items():
        if terminals.issuperset(members.split()):
            terminals = terminals.difference(members.split())
            phrases.append(phrase)
    return phrases
