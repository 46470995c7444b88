"""How compiled loops are built and spread over the cores.

Kernels release the GIL and run in a thread pool. Unlike numba's own parallel loops, that is safe
after a fork and from several threads at once, and it compiles in a fraction of the time.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic, overload
from threadpoolctl import ThreadpoolController

from syllog.process_state import SharedSetting

Function = TypeVar("Function", bound=Callable[..., Any])
Job = TypeVar("Job")
Result = TypeVar("Result")

# Less work than this, in cells of a table, is done sooner than another thread wakes.
SHARED_WORK = 400_000


def kernel(function: Function) -> Function:
    """Compile on first use and keep the result on disk. Sums may be reordered for SIMD.

    The cache notices changes to one file only, so a kernel calls no kernel of another file.
    Those that it calls are inlined. Otherwise a new compilation and the cached one would call
    copies that add in different orders, and the first fit would find other rules than the next.
    """
    compiled = numba.njit(
        nogil=True, forceinline=True, error_model="numpy", fastmath={"reassoc", "nsz"}
    )(function)
    # numba raises this where it can write neither beside the source nor in the user's cache.
    # With NUMBA_DISABLE_JIT it returns the plain function, which has nothing to keep.
    with suppress(RuntimeError, AttributeError):
        compiled.enable_caching()
    return cast(Function, compiled)


LANES = 16  # float32 values in the widest vector register


def add_lanes(sums: Any, cell: Any, vectors: Any, row: int, lane: int, factor: float) -> None:
    """Add `factor` times `LANES` values of a row to a cell, from `lane` on. Both are float32."""
    sums[cell, lane : lane + LANES] += factor * vectors[row, lane : lane + LANES]


@overload(add_lanes)
def _compiled_add_lanes(sums, cell, vectors, row, lane, factor):  # type: ignore[no-untyped-def]
    return lambda sums, cell, vectors, row, lane, factor: _add_vector(
        sums, cell, vectors, row, lane, factor
    )


@intrinsic
def _add_vector(
    typing: Any, sums: Any, cell: Any, vectors: Any, row: Any, lane: Any, factor: Any
) -> Any:
    """`add_lanes` as one vector instruction, which the compiler does not find by itself."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)

        def address(at: int) -> Any:
            array = context.make_array(signature.args[at])(context, builder, arguments[at])
            place = [arguments[at + 1], arguments[4]]
            item = cgutils.get_item_pointer(context, builder, signature.args[at], array, place)
            return builder.bitcast(item, vector.as_pointer())

        first = builder.insert_element(vector(None), arguments[5], ir.IntType(32)(0))
        factors = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        added = builder.fmul(builder.load(address(2), align=4), factors)
        builder.store(builder.fadd(builder.load(address(0), align=4), added), address(0), align=4)

    index = numba.intp
    return numba.void(sums, index, vectors, index, index, numba.float32), generate


class Workers:
    """Runs jobs on several threads. Results never depend on how many there are."""

    def __init__(self, pool: ThreadPoolExecutor, count: int) -> None:
        self._pool = pool
        self.count = count

    def map(self, function: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
        def run(share: Sequence[Job]) -> list[Result]:
            return [function(job) for job in share]

        size = -(-len(jobs) // self.count)
        # Each thread gets the caller's context, which says where warnings go.
        rest = [
            self._pool.submit(copy_context().run, run, jobs[at : at + size])
            for at in range(size, len(jobs), size)
        ]
        return run(jobs[:size]) + [result for share in rest for result in share.result()]

    def spans(self, length: int, work: int) -> list[tuple[int, int]]:
        """`range(length)` cut into as many pieces as `work` is worth."""
        pieces = max(1, min(self.count, length, work // SHARED_WORK + 1))
        return [(length * at // pieces, length * (at + 1) // pieces) for at in range(pieces)]


@contextmanager
def start_workers(n_jobs: int | None) -> Iterator[Workers]:
    """`n_jobs` threads, or one a core for None or -1. BLAS is held to one, to fix its sums."""
    cores = numba.config.NUMBA_NUM_THREADS
    count = cores if n_jobs is None else n_jobs if n_jobs > 0 else max(cores + 1 + n_jobs, 1)
    # Some BLAS libraries have one limit for the process, which overlapping fits have to share.
    # Others have one for each thread, which the second block sets.
    with _FITTING, _one_blas_thread(), ThreadPoolExecutor(count) as pool:
        yield Workers(pool, count)


@contextmanager
def _fitting() -> Iterator[None]:
    """What holds while any fit runs. The last fit to end need not be on the first one's thread."""
    # threadpoolctl lets only the thread that set a limit lift it, so one thread is kept for both.
    with ThreadPoolExecutor(1) as keeper, event.install_listener("numba:compile", _NOTICE):
        limit = ExitStack()
        keeper.submit(lambda: limit.enter_context(_one_blas_thread())).result()
        try:
            yield
        finally:
            keeper.submit(limit.close).result()


def _one_blas_thread() -> AbstractContextManager[object]:
    return cast(AbstractContextManager[object], _libraries().limit(limits=1, user_api="blas"))


_FITTING = SharedSetting(_fitting)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


class _CompileNotice(event.Listener):
    """Explains the wait of the first fit after an install."""

    given = False

    def on_start(self, event: event.Event) -> None:
        if not self.given:
            self.given = True
            print("syllog: compiling the rule search; later runs skip this", file=sys.stderr)

    def on_end(self, event: event.Event) -> None:
        pass


_NOTICE = _CompileNotice()
