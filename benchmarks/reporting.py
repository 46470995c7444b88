"""Timing a call, and printing a table. Peers' environments import this, so it needs nothing."""

import time


def timed(function, *arguments, **keywords):
    """The result, and the seconds on the wall clock. Run nothing else meanwhile."""
    began = time.perf_counter()
    result = function(*arguments, **keywords)
    return result, time.perf_counter() - began


def times(count, function, *arguments, **keywords):
    """The seconds that each of `count` calls takes."""
    return [timed(function, *arguments, **keywords)[1] for _ in range(count)]


def show_row(*cells):
    texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def show_header(*names):
    print()
    show_row(*names)
    show_row(*["---"] * len(names))


def show_frame(title, frame):
    show_header(title, *frame.columns)
    for row in frame.itertuples():
        show_row(*row)
