"""How large a file's table may be. Each check comes before the memory is spent."""

from syllog.errors import SyllogError

MAX_ROW_CHARACTERS = 2**24
# Real tables pack 3 to 30 times. Any file may unpack to the first figure.
FREE_BYTES, MOST_PACKING = 2**28, 200
# Empty cells take memory but no room in a file. Any table may span the first figure.
FREE_CELLS, MOST_SPARSITY = 2**22, 50


def check_unpacked(unpacked: int, packed: int) -> None:
    """Refuse a small file that unpacks to a huge one. Both sizes are in bytes."""
    if unpacked > max(FREE_BYTES, MOST_PACKING * packed):
        raise SyllogError(
            f"the file unpacks to over {MOST_PACKING} times its size, which is the limit above "
            f"{FREE_BYTES // 2**20} MiB; if you trust it, give its table as plain CSV"
        )


def check_span(n_rows: int, n_columns: int, stored: int) -> None:
    """Refuse a table that is nearly all cells which its file does not store."""
    if n_rows * n_columns > max(FREE_CELLS, MOST_SPARSITY * stored):
        raise SyllogError(
            f"the table spans {n_rows:,} rows of {n_columns:,} columns, and fewer than 1 cell in "
            f"{MOST_SPARSITY} is in use; delete stray cells far to the right of it or below it"
        )
