"""Drawing figures in other processes, since matplotlib keeps one process to one core."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from pipeline.figures.page import FileFormat, Width

if TYPE_CHECKING:
    from pipeline.figures.description import Figure

_MOST_PROCESSES = 4  # one process reads the lake for them, and keeps no more busy


def draw(figure: "Figure", formats: Sequence[FileFormat], width: Width) -> dict[str, bytes]:
    from pipeline.figures.paper.files import to_files

    return to_files(figure, formats, width)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.disable()
    import_module("pipeline.figures.paper.files")
    gc.freeze()  # figures are full of cycles, and each collection would walk through the modules again
    gc.enable()


@contextmanager
def drawing_pool(cores: int) -> Iterator[Executor]:
    """Its processes start at once, so that they load matplotlib while this one opens the lake."""
    pool: Executor = ThreadPoolExecutor(1)
    if cores > 1:
        count = min(cores, _MOST_PROCESSES)
        pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _prepare)
        for _ in range(count):
            pool.submit(int)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
