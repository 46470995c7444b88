"""Doing independent jobs on several threads, with the outcome of doing them in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

from syllog.errors import Notice, warn, warnings_to

Item = TypeVar("Item")
Result = TypeVar("Result")

# A slow job holds up the results behind it, so each thread needs several more to go on with.
_JOBS_AHEAD = 8


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on as many threads as Arrow uses. Warnings and errors come in the items' order.

    This is faster only where Arrow or NumPy do the work, since they release Python's lock.
    """
    waiting: deque[tuple[Future[Result], list[Sequence[Notice]]]] = deque()

    def run(item: Item, held: list[Sequence[Notice]]) -> Result:
        with warnings_to(held.append):
            return work(item)

    def oldest() -> Result:
        job, held = waiting.popleft()
        job.exception()  # This waits for the job, whose warnings come before its error.
        for notices in held:
            warn(*notices)
        return job.result()

    pool, most_waiting = ThreadPoolExecutor(pa.cpu_count()), _JOBS_AHEAD * pa.cpu_count()
    try:
        for item in items:
            held: list[Sequence[Notice]] = []
            waiting.append((pool.submit(run, item, held), held))
            while waiting and (waiting[0][0].done() or len(waiting) > most_waiting):
                yield oldest()
        while waiting:
            yield oldest()
    finally:
        pool.shutdown(cancel_futures=True)
