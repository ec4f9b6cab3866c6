"""Worker processes, for work that holds Python's lock and so gains nothing from threads."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker

from pipeline.startup import collect_garbage_rarely, keep_pandas_out_of_arrow

_ENVIRONMENT = {
    # There is a process for each core already.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1"),
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e12",  # or it would replace a worker that holds a large file, and warn
}


def _end_with(parent: int) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        while psutil.Process(parent).status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)


def _prepare(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    collect_garbage_rarely()
    keep_pandas_out_of_arrow()


@contextmanager
def _holding_ctrl_c() -> Iterator[None]:
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    resource_tracker.ensure_running()  # starting it lets the signal through again
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def process_pool(count: int) -> Iterator[Executor]:
    """Its processes end with the block, or with this process if it is killed.

    Unlike those of `multiprocessing`, they don't run the user's script again.
    """
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(count, initializer=_prepare, initargs=(os.getpid(),), env=_ENVIRONMENT)
    try:
        with _holding_ctrl_c():  # the workers inherit this, until they have loaded enough to ignore it
            pool.submit(int)
        yield pool
    finally:
        pool.shutdown(kill_workers=True)
