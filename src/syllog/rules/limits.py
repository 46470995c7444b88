"""How large a rule set may be. Anything within these limits can be saved and loaded again."""

MAX_FILE_BYTES = 16 * 2**20
MAX_STATEMENTS = 50_000
MAX_COLUMNS = 20_000  # Input predicates count as columns.
MAX_CLASSES = 2_000
MAX_DEPTH = 50
MAX_CONDITIONS = 1_000  # The most conditions in one statement.
MAX_ALL_CONDITIONS = 250_000
MAX_WEIGHT = 1e300  # No sum of weights this small overflows.
MAX_OPERAND_WEIGHT = 1_000
MAX_ROUNDS = 1_000  # The most times that inference runs forwards and then backwards.
MAX_COMBINATIONS = 4_096  # The most combinations of unknown values that exact bounds try.
MAX_SWEEPS = 10_000  # The most turns through one cycle of implications.

TOO_LARGE = f"a model file holds at most {MAX_FILE_BYTES // 2**20} MiB; this one is larger"
TOO_MANY = f"a rule set holds at most {MAX_STATEMENTS:,} statements; split it"
TOO_LONG = f"a rule set holds at most {MAX_ALL_CONDITIONS:,} conditions in all; split it"
TOO_MANY_COLUMNS = f"a rule set reads at most {MAX_COLUMNS:,} columns; split it"
TOO_MANY_CLASSES = f"a rule set has at most {MAX_CLASSES:,} classes; merge the rare ones"
TOO_DEEP = f"a formula nests at most {MAX_DEPTH} deep; name a part of it with an implication"
TOO_WIDE = (
    f"a statement holds at most {MAX_CONDITIONS:,} conditions; "
    "use `in {...}`, or name a part of it with an implication"
)
