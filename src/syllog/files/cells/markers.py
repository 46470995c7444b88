"""The texts that stand for no value, and for true and false."""

import re

# Missing in any column: an empty cell, or a spreadsheet's error.
NO_VALUE = (
    r"(?i)^(#(N/[ABD]|NV|DIV/0!|NAME\?|[¡]?(VALUE|REF|NUM|NULL|SPILL|CALC|WERT|BEZUG|ZAHL"
    r"|VALEUR|VALORE?|WAARDE|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|PYTHON)!))?$"
)
# Missing among numbers, dates and booleans, but categories among other words. C prints -nan.
MARKER = r"(?i)^(NA|N/A|[-+]?NaN|NaT|null|<NA>|\\N)$"
# The same, with a warning: some of these could also mean zero.
LOOSE_MARKER = (
    "(?i)^([?]+|[-\u2013\u2014]+|[.]+|###+|n[.]a[.]?|n[.]d[.]|k[.] ?a[.]|none|nil|missing|unknown"
    r"|[(](null|blank)[)]|0000-00-00( 00:00:00)?)$"
)

# What stands in a workbook's cell whose formula has no saved result. Its value is not missing but
# unknown, so a column that has one is refused.
UNSAVED = "#UNSAVED!"

# A spreadsheet saves booleans in its own language.
TRUE = ["true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"]
FALSE = ["false", "falsch", "faux", "falso", "onwaar"]


def is_gap(text: str) -> bool:
    """Whether the text would be missing among numbers."""
    patterns = (NO_VALUE, MARKER, LOOSE_MARKER, UNSAVED)
    return any(re.match(pattern, text.strip()) for pattern in patterns)
